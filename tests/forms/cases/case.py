"""What a case is, and the steps that cases share."""

from collections.abc import Callable
from dataclasses import dataclass

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret

from attestations.notes import post_attestation
from tests.forms.filling import Form, fill, submit
from tests.records import PASSWORD, make_run, make_user

CASES = {}


@dataclass
class Case:
    form: Form
    # Words on the page that follows, or in the address of another site that it leads to.
    says: str
    # Sending the form raises this by `effects`, which is 0 for a preview and -1 for a removal.
    count: Callable[[], int]
    effects: int = 1


def case(route):
    """Registers a function that takes a browser to a form which posts to `route`, and returns its `Case`."""

    def register(prepare):
        CASES[prepare.__name__] = route, prepare
        return prepare

    return register


def signed_in(browser, **fields):
    user = make_user("ada", **fields)
    browser.force_login(user)
    return user


def reauthenticated(browser):
    user = signed_in(browser)
    submit(browser, "/accounts/reauthenticate/", password=PASSWORD)
    return user


def form_on(browser, url, to="", /, **typed):
    """The form on the page at `url` that `fill` chooses, filled in."""
    return fill(browser.get(url, follow=True), to, **typed)


def note_by(author):
    return post_attestation(run=make_run(), author=author, type="environment_note", body="A note")


def second_factor(user):
    secret = generate_totp_secret()
    TOTP.activate(user, secret)
    return secret


def fewer(rows):
    """A count that rises when one of these rows goes."""
    return lambda: -rows.all().count()
