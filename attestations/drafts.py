"""What a visitor typed before signing in. It waits in the session, which signing in or up carries over."""

import json

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from accounts.adapters import RESUME_URL

MOST_DRAFTS = 5
# The session's key for the drafts, which are kept by the address of their form, oldest first.
_DRAFTS = "drafts"

type Typed = dict[str, str]


def draft_for(request: HttpRequest, url: str) -> Typed | None:
    return _drafts(request).get(url)


def keep_draft(request: HttpRequest, url: str, typed: Typed, *, private: bool) -> str:
    """Keep what was typed in the form at `url`, and give the address to go to after signing in.

    A browser may be shared, and the next person to sign in must not see a private draft. So that one is kept under a
    key, which only the address given here holds. The key comes from the text, so a double click gets one key.
    """
    if private:
        key = salted_hmac("private draft", json.dumps(typed), algorithm="sha256").hexdigest()[:24]
        url = f"{url}?draft={key}"
    else:
        request.session[RESUME_URL] = url
    drafts = _drafts(request)
    # Removing it first makes it the newest.
    drafts.pop(url, None)
    drafts[url] = typed
    newest = list(drafts.items())[-MOST_DRAFTS:]
    request.session[_DRAFTS] = dict(newest)
    return url


def claim_private_draft(request: HttpRequest, url: str) -> None:
    """Show a private draft in its form from now on, if the request has its key. Signing out discards it."""
    drafts = _drafts(request)
    keyed_url = f"{url}?draft={request.GET.get('draft')}"
    if keyed_url in drafts:
        drafts[url] = drafts.pop(keyed_url)
        request.session[_DRAFTS] = drafts


def discard_draft(request: HttpRequest, url: str) -> None:
    drafts = _drafts(request)
    if drafts.pop(url, None) is not None:
        request.session[_DRAFTS] = drafts
    if request.session.get(RESUME_URL) == url:
        del request.session[RESUME_URL]


def _drafts(request: HttpRequest) -> dict[str, Typed]:
    return dict(request.session.get(_DRAFTS, {}))
