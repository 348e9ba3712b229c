"""How a form that is sent twice acts once: the first request stores its answer, and the second is given that.

An answer can hold a session's key or a token's secret, so it is encrypted. The key is derived from the form's contents,
which are stored nowhere. They cannot be guessed, because they include a CSRF token that is random for each page.
"""

import hashlib
import json
import pickle
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from cryptography.fernet import Fernet
from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accounts.models import Receipt
from accounts.visitors import is_htmx

LIFETIME = timedelta(minutes=1)


@dataclass(frozen=True)
class Browser:
    """The cookies that tell one browser from another."""

    csrf: str
    session: str

    @classmethod
    def from_cookies(cls, cookies: Mapping[str, str]) -> Self:
        return cls(cookies.get(settings.CSRF_COOKIE_NAME, ""), cookies.get(settings.SESSION_COOKIE_NAME, ""))


@dataclass(frozen=True)
class Answer:
    response: HttpResponse
    # The browser's cookies before and after the response, since a second click may carry either. Nobody else is given
    # the answer: otherwise an attacker could replay their own sign-in in a stranger's browser.
    browsers: tuple[Browser, Browser]


class SentForm:
    """A form as it was posted. Two posts from one page with the same values are the same `SentForm`."""

    def __init__(self, request: HttpRequest) -> None:
        self.cookies = request.COOKIES
        self.browser = Browser.from_cookies(request.COOKIES)
        contents = _contents(request)
        self.key = _digest("key", contents).hex()
        self.cipher = Fernet(urlsafe_b64encode(_digest("cipher", contents)))
        self.receipt = Receipt.objects.filter(key=self.key)

    def claim(self) -> bool:
        """Whether this request is the first, and so the one to act."""
        now = timezone.now()
        if self.receipt.filter(expires_at__gt=now).exists():
            return False
        browser = _digest("browser", self.browser.csrf).hex()
        # Someone who turns a setting off, on and off again means the third post. So a new form ends the earlier ones.
        earlier_forms = Q(browser=browser, answer__isnull=False) & ~Q(key=self.key)
        expired = Q(key=self.key, expires_at__lte=now)
        with transaction.atomic():
            Receipt.objects.filter(earlier_forms | expired).delete()
            details = {"browser": browser, "expires_at": now + LIFETIME}
            _, is_first = Receipt.objects.get_or_create(key=self.key, defaults=details)
        return is_first

    def keep(self, response: HttpResponse) -> None:
        """Store the answer, for a second click."""
        new_cookies = {name: cookie.value for name, cookie in response.cookies.items()}
        browser_afterwards = Browser.from_cookies(self.cookies | new_cookies)
        answer = Answer(response, browsers=(self.browser, browser_afterwards))
        compressed = zlib.compress(pickle.dumps(answer))
        self.receipt.update(answer=self.cipher.encrypt(compressed), expires_at=timezone.now() + LIFETIME)

    def release(self) -> None:
        """Let the form act when it is sent again."""
        self.receipt.delete()

    def answer(self) -> Answer | None:
        """What the first request stored, if it has done so yet."""
        encrypted = self.receipt.values_list("answer", flat=True).first()
        if encrypted is None:
            return None
        compressed = self.cipher.decrypt(bytes(encrypted))
        answer: Answer = pickle.loads(zlib.decompress(compressed))
        return answer


def forget_expired_receipts() -> None:
    Receipt.objects.filter(expires_at__lt=timezone.now()).delete()


def _contents(request: HttpRequest) -> str:
    """All that was posted, as text. The raw body would not do: its multipart boundary differs from post to post."""
    files = []
    for field, uploads in request.FILES.lists():
        for upload in uploads:
            digest = hashlib.sha256()
            for chunk in upload.chunks():
                digest.update(chunk)
            upload.seek(0)
            files.append((field, upload.name, digest.hexdigest()))
    fields = list(request.POST.lists())
    return json.dumps([request.get_full_path(), is_htmx(request), fields, files])


def _digest(purpose: str, text: str) -> bytes:
    return salted_hmac(f"receipt {purpose}", text, algorithm="sha256").digest()
