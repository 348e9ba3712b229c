"""How a form about a run is drawn and sent, inside a page or as a page of its own, so that nothing typed is lost.

A cached page has no CSRF token, and an old page has a stale one. So these views are exempt from the middleware and
make its check themselves: without a good token, what was sent is only shown again or kept as a draft, never posted.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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

# Makes the write, given the form's cleaned data, and gives the reply.
type Write = Callable[[dict[str, Any]], HttpResponse]


@dataclass(frozen=True)
class Feedback:
    """What a form says beside its fields."""

    notice: str = ""
    error: str = ""
    # Why a "reproduced" would not count. The form then offers to post it anyway.
    disagreement: str = ""
    preview: str = ""


_NO_FEEDBACK = Feedback()


@dataclass(frozen=True, kw_only=True)
class Composer:
    """One form, with its drafts, its preview and its refusals. `attestations.composers` makes each kind."""

    run: Run
    # The note that it answers or changes, if any.
    note: Note | None = None
    url: str
    # Unique on a page, since the ids of the fields start with it.
    name: str
    title: str
    button: str
    form_class: type[PostForm]
    initial: dict[str, Any] = field(default_factory=dict)
    hint: str = ""
    has_preview: bool = False
    # Only moderators will read what it sends.
    private: bool = False

    def html(
        self,
        request: HttpRequest,
        form: PostForm | None = None,
        feedback: Feedback = _NO_FEEDBACK,
        *,
        embedded: bool = True,
    ) -> SafeString:
        """Without a `form`, it starts from the visitor's draft if there is one. `embedded` has htmx send it."""
        draft = draft_for(request, self.url)
        if form is not None:
            fields = form.as_div()
        elif draft:
            fields = self._unbound_form(draft).as_div()
            feedback = replace(feedback, notice=UNSENT)
        elif self.note:
            fields = self._unbound_form({}).as_div()
        else:
            fields = _blank_fields(self.form_class, self.name)
        return self._render(request, fields, feedback, embedded=embedded, has_draft=bool(draft))

    def blank_html(self, request: HttpRequest, notice: str) -> SafeString:
        """The form made ready for another post, whatever draft it has just been sent from."""
        fields = _blank_fields(self.form_class, self.name)
        return self._render(request, fields, Feedback(notice=notice), embedded=True, has_draft=False)

    def serve(self, request: HttpRequest, write: Write) -> HttpResponse:
        """Answer a request to `url`. Only valid input from a member whose CSRF token is good reaches `write`."""
        if request.method != "POST":
            if request.user.is_authenticated:
                claim_private_draft(request, self.url)
            return self._show(request)

        require_same_origin(request)
        if "discard" in request.POST:
            return self._discard(request)

        form = self.form_class(request.POST, initial=self.initial, name=self.name)
        if self.has_preview and "preview" in request.POST:
            return self._preview(request, form)
        if not request.user.is_authenticated:
            return self._keep_and_sign_in(request, form)
        if not has_csrf_token(request):
            return self._show(request, form, Feedback(notice=UNSENT), status=403)
        return self._post(request, form, write)

    def _post(self, request: HttpRequest, form: PostForm, write: Write) -> HttpResponse:
        try:
            member(request).require_good_standing()
            if not form.is_valid():
                return self._show(request, form, status=422)
            response = write(form.cleaned_data)
        except Disagreement as disagreement:
            return self._show(request, form, Feedback(disagreement=str(disagreement)), status=disagreement.status)
        except Refusal as refusal:
            response = self._show(request, form, Feedback(error=str(refusal)), status=refusal.status)
            if refusal.retry_after:
                response["Retry-After"] = refusal.retry_after
            return response
        discard_draft(request, self.url)
        return response

    def _discard(self, request: HttpRequest) -> HttpResponse:
        discard_draft(request, self.url)
        if is_htmx(request):
            return self._show(request, feedback=Feedback(notice=DISCARDED))
        messages.success(request, DISCARDED)
        return redirect(self.run)

    def _preview(self, request: HttpRequest, form: PostForm) -> HttpResponse:
        if form.has_error("body"):
            return self._show(request, form, status=422)
        preview = mark_safe(html_of(form.cleaned_data["body"]))
        # An unbound form does not complain of the fields that are yet to be filled in.
        unchecked = self._unbound_form(self._typed(request))
        return self._show(request, unchecked, Feedback(preview=preview))

    def _keep_and_sign_in(self, request: HttpRequest, form: PostForm) -> HttpResponse:
        typed = self._typed(request)
        if sum(len(text) for text in typed.values()) > LONGEST_DRAFT:
            return self._show(request, form, status=422)
        onward = keep_draft(request, self.url, typed, private=self.private)
        return sign_in_first(request, onward)

    def _show(
        self,
        request: HttpRequest,
        form: PostForm | None = None,
        feedback: Feedback = _NO_FEEDBACK,
        *,
        status: int = 200,
    ) -> HttpResponse:
        html = self.html(request, form, feedback, embedded=is_htmx(request))
        if not is_htmx(request):
            return render(request, "attestations/compose.html", {"composer": self, "form": html}, status=status)
        # htmx is set to show a 422 or a 429, but would drop a 403.
        return HttpResponse(html, status=status if status in (200, 429) else 422)

    def _render(
        self, request: HttpRequest, fields: SafeString, feedback: Feedback, *, embedded: bool, has_draft: bool
    ) -> SafeString:
        # The masthead sends a form only where there is no JavaScript, and without that none opens under a note.
        opens_under_a_note = self.note is not None and embedded
        context = {
            "composer": self,
            "fields": fields,
            "feedback": feedback,
            "embedded": embedded,
            "has_draft": has_draft,
            "token": get_token(request) if request.user.is_authenticated else "",
            "sent_by_masthead": request.user.is_anonymous and not opens_under_a_note,
        }
        return render_to_string("attestations/composer.html", context)

    def _unbound_form(self, typed: dict[str, str]) -> PostForm:
        return self.form_class(initial=self.initial | typed, name=self.name)

    def _typed(self, request: HttpRequest) -> dict[str, str]:
        return {name: request.POST[name] for name in self.form_class.base_fields if name in request.POST}


@cache
def _blank_fields(form_class: type[PostForm], name: str) -> SafeString:
    """Django takes milliseconds to draw a form, and an empty one is the same for every run."""
    return form_class(name=name).as_div()
