"""A member's own page, and the forms on it."""

from typing import Any

from allauth.account.decorators import reauthentication_required
from allauth.mfa.utils import is_mfa_enabled
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse_lazy
from django.utils.text import format_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.decisions import decisions_on
from accounts.limits import lock_user
from accounts.mail import set_wants_mail
from accounts.member import member
from accounts.tokens import create_token, revoke_token
from backplane.links import url_for
from people.forms import TokenForm
from people.lists import pages_of, with_run_titles
from people.personal_data import delete_account, personal_data

# A session can expire under a form. Signing in then leads to a page, not to the address that the form posts to.
_login_then_account_page = login_required(
    login_url=format_lazy("{}?next={}", reverse_lazy("account_login"), reverse_lazy("account")),
    redirect_field_name=None,
)


@require_safe
@login_required
def account(request: HttpRequest) -> HttpResponse:
    return _account_page(request, token_form=TokenForm(member(request)))


@require_POST
@_login_then_account_page
@never_cache
def new_token(request: HttpRequest) -> HttpResponse:
    user = member(request)
    form = TokenForm(user, request.POST)
    secret = None
    with transaction.atomic():
        # The form checks that the name is free, so it is validated under the lock.
        lock_user(user)
        if form.is_valid():
            secret = create_token(user=user, name=form.cleaned_data["name"], scopes=form.cleaned_data["scopes"])
    if not secret:
        return _account_page(request, status=422, token_form=form)
    return _account_page(request, token_form=TokenForm(user), secret=secret)


@require_POST
@_login_then_account_page
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(member(request).tokens, pk=pk)
    revoke_token(token=token)
    messages.success(request, f"The token “{token}” is revoked.")
    return redirect("account")


@require_POST
@_login_then_account_page
def choose_mail(request: HttpRequest) -> HttpResponse:
    set_wants_mail(user=member(request), wanted="on" in request.POST)
    return redirect(url_for("account", fragment="settings"))


@require_safe
@login_required
@never_cache
def download(request: HttpRequest) -> HttpResponse:
    return JsonResponse(
        personal_data(member(request)),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": 'attachment; filename="kernelindex-data.json"'},
    )


@require_http_methods(["GET", "POST"])
@login_required
@reauthentication_required  # type: ignore[untyped-decorator]
def delete(request: HttpRequest) -> HttpResponse:
    user = member(request)
    if request.method == "GET":
        return render(request, "people/delete.html")
    if request.POST.get("username", "").strip() != user.username:
        return render(request, "people/delete.html", {"mistyped": True}, status=422)
    delete_account(user=user)
    logout(request)
    messages.success(request, "Your account is deleted.")
    return redirect("home")


def _account_page(request: HttpRequest, status: int = 200, **context: Any) -> HttpResponse:
    user = member(request)
    lists = pages_of(
        request,
        notes=with_run_titles(user.notes.filter(withdrawn_at=None)).defer("samples_ns").order_by("-pk"),
        reports=with_run_titles(user.reports.all()).order_by("-pk"),
        submissions=user.submissions.defer("text", "preview").order_by("-created_at", "-pk"),
        reruns=with_run_titles(user.reruns.select_related("verdict")).order_by("-pk"),
        follows=with_run_titles(user.follows.select_related("operation").defer("operation__text")).order_by("-pk"),
        tokens=user.tokens.filter(revoked_at=None).order_by("-pk"),
    )
    context |= lists
    context["has_second_factor"] = is_mfa_enabled(user)
    if user.suspended_at:
        context["suspension"] = decisions_on(user).filter(action="suspend").first()
    return render(request, "people/account.html", context, status=status)
