"""The page on which a sign-up waits for its mail."""

from allauth.account.models import EmailAddress
from allauth.account.utils import perform_login
from allauth.decorators import rate_limit
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from accounts.adapters import MAILED_TO
from accounts.forms import AddressForm
from accounts.signup import awaiting_confirmation, is_unconfirmed, set_unconfirmed_address
from accounts.visitors import require_safe_or_post


@require_safe_or_post
@never_cache
@rate_limit(action="signup")  # type: ignore[untyped-decorator]
def await_confirmation(request: HttpRequest) -> HttpResponse:
    """Whoever has just given the password of an unconfirmed sign-up can have its link sent again, to any address."""
    login = awaiting_confirmation(request)
    if not login:
        return render(request, "account/verification_lapsed.html")

    address = login.email or EmailAddress.objects.get_primary_email(login.user)
    context = {
        "address": address,
        "sent": bool(address) and request.session.get(MAILED_TO) == address,
        "next": login.redirect_url,
    }
    # `createsuperuser` lets the address be left out, and nobody is signed in without one.
    may_choose_address = is_unconfirmed(login.user) or not address
    if may_choose_address:
        form = AddressForm(request.POST if request.method == "POST" else None, initial={"email": address})
        if form.is_valid():
            set_unconfirmed_address(user=login.user, email=form.cleaned_data["email"])
            # The address is not confirmed, so allauth mails it a link and comes back to this page.
            response: HttpResponse = perform_login(request, login.user, redirect_url=login.redirect_url, signup=True)
            return response
        context["form"] = form
    return render(request, "account/verification_sent.html", context)
