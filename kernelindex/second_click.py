"""A form that is sent twice acts once, and both requests get the one answer. No view needs to know."""

import logging
import time
from collections.abc import Callable

from django.conf import settings
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from accounts.receipts import SentForm
from kernelindex.busy import WAIT_SECONDS
from kernelindex.errors import unavailable

log = logging.getLogger(__name__)

# The first request may itself wait for a lock before it does its work.
MOST_SECONDS = WAIT_SECONDS + 2
_SECONDS_BETWEEN_LOOKS = 0.05
_CLAIMED = "kernelindex.claimed_form"


class SecondClickMiddleware:
    """It stands outside the session's middleware, so that an answer has its cookies and its session is saved."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        form = request.META.pop(_CLAIMED, None)
        if form:
            _keep_or_release(form, response)
        return response

    def process_view(self, request: HttpRequest, *view: object) -> HttpResponse | None:
        """The first request claims the form and goes on to its view. A second waits for the first one's answer.

        This hook runs after the request's size has been checked, and before its CSRF token is. A sign-in replaces that
        token, so the check would refuse a second click.
        """
        if not _is_form(request):
            return None
        form = SentForm(request)
        deadline = time.monotonic() + MOST_SECONDS
        while not form.claim():
            answer = form.answer()
            if answer:
                # An answer holds cookies, so it goes to no other browser. That one's request reaches the view.
                return answer.response if form.browser in answer.browsers else None
            if time.monotonic() > deadline:
                return unavailable(request)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        request.META[_CLAIMED] = form
        return None


def _is_form(request: HttpRequest) -> bool:
    if request.method != "POST" or settings.CSRF_COOKIE_NAME not in request.COOKIES:
        return False
    return "csrfmiddlewaretoken" in request.POST


def _keep_or_release(form: SentForm, response: HttpResponseBase) -> None:
    invites_retry = response.status_code == 429 or response.status_code >= 500
    try:
        if isinstance(response, HttpResponse) and not invites_retry:
            form.keep(response)
        else:
            form.release()
    except OperationalError as error:
        # The form has had its effect, so its answer must go out all the same.
        log.warning("A form's answer was not kept for a second click: %s", error)
