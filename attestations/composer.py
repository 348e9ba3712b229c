"""How every form here is drawn and sent, in place or as a page, so that nothing typed is lost.

A cached page has no CSRF token, and an old page has a stale one. So these views are exempt from the middleware and
make its check themselves: without a good token, what was sent is only shown again or kept as a draft, never posted.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString, mark_safe

from accounts.member import member
from accounts.visitors import has_csrf_token, is_htmx, require_same_origin, sign_in_first
from attestations.agreement import Disagreement
from attestations.drafts import claim_private_draft, discard_draft, draft_for, keep_draft
from attestations.forms import PostForm
from attestations.markup import html_of
from attestations.models import LONGEST_TEXT, Note
from backplane.refusal import Refusal
from runs.models import Run

LONGEST_DRAFT = 4 * LONGEST_TEXT
UNSENT = "This is not posted yet. Check it, then send it."
DISCARDED = "Your draft is discarded."


@dataclass(frozen=True)
class Composer:
    run: Run
    url: str
    # Unique on a page, as it starts the ids of the fields.
    name: str
    title: str
    button: str
    form: type[PostForm]
    hint: str = ""
    previews: bool = False
    # Only moderators will read what it sends.
    private: bool = False
    about: Note | None = None
    initial: dict[str, Any] = field(default_factory=dict)

    def html(self, request: HttpRequest, form: PostForm | None = None, **extra: Any) -> SafeString:
        draft = draft_for(request, self.url)
        if form is None and draft:
            form, extra["notice"] = self.form(initial=self.initial | draft, name=self.name), UNSENT
        elif form is None and self.about:
            form = self.form(initial=self.initial, name=self.name)
        context = {
            "composer": self,
            "fields": _blank(self.form, self.name) if form is None else form.as_div(),
            "embedded": True,
            "has_draft": bool(draft),
            "token": get_token(request) if request.user.is_authenticated else "",
            **dict.fromkeys(("notice", "error", "queried", "preview"), ""),
        }
        context |= extra
        # A form that opens under a note needs JavaScript to get there, and there can be many.
        context["sent_by_masthead"] = request.user.is_anonymous and not (self.about and context["embedded"])
        return render_to_string("attestations/composer.html", context)

    def serve(self, request: HttpRequest, post: Callable[[dict[str, Any]], HttpResponse]) -> HttpResponse:
        """`post` is given the cleaned input of a signed-in member whose request passed the CSRF check."""
        if request.method != "POST":
            if request.user.is_authenticated:
                claim_private_draft(request, self.url)
            return self._show(request)
        require_same_origin(request)
        if "discard" in request.POST:
            return self._discard(request)
        form = self.form(request.POST, initial=self.initial, name=self.name)
        if self.previews and "preview" in request.POST:
            return self._preview(request, form)
        if not request.user.is_authenticated:
            return self._sign_in_first(request, form)
        if not has_csrf_token(request):
            return self._show(request, form, status=403, notice=UNSENT)
        try:
            member(request).require_good_standing()
            if not form.is_valid():
                return self._show(request, form, status=422)
            response = post(form.cleaned_data)
            discard_draft(request, self.url)
        except Disagreement as query:
            return self._show(request, form, status=query.status, queried=str(query))
        except Refusal as refusal:
            response = self._show(request, form, status=refusal.status, error=str(refusal))
            if refusal.retry_after:
                response["Retry-After"] = refusal.retry_after
            return response
        return response

    def _discard(self, request: HttpRequest) -> HttpResponse:
        discard_draft(request, self.url)
        if is_htmx(request):
            return self._show(request, notice=DISCARDED)
        messages.success(request, DISCARDED)
        return redirect(self.run)

    def _show(
        self, request: HttpRequest, form: PostForm | None = None, status: int = 200, **extra: Any
    ) -> HttpResponse:
        html = self.html(request, form, embedded=is_htmx(request), **extra)
        if is_htmx(request):
            return HttpResponse(html, status=status if status in (200, 429) else 422)
        return render(request, "attestations/compose.html", {"composer": self, "form": html}, status=status)

    def _preview(self, request: HttpRequest, form: PostForm) -> HttpResponse:
        if form.has_error("body"):
            return self._show(request, form, status=422)
        unchecked = self.form(initial=self.initial | self._typed(request), name=self.name)
        return self._show(request, unchecked, preview=mark_safe(html_of(form.cleaned_data["body"])))

    def _sign_in_first(self, request: HttpRequest, form: PostForm) -> HttpResponse:
        typed = self._typed(request)
        if sum(map(len, typed.values())) > LONGEST_DRAFT:
            return self._show(request, form, status=422)
        return sign_in_first(request, keep_draft(request, self.url, typed, private=self.private))

    def _typed(self, request: HttpRequest) -> dict[str, str]:
        return {name: request.POST[name] for name in self.form.base_fields if name in request.POST}


@cache
def _blank(form: type[PostForm], name: str) -> SafeString:
    """Django takes milliseconds to draw a form, and an empty one is the same for every run."""
    return form(name=name).as_div()
