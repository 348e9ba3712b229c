"""Mail to users. It waits in the database, so it goes out later when SMTP or the broker is down."""

import re
from collections.abc import Sequence

from django.core import signing

from accounts.models import Mail, User
from backplane.links import absolute, url_for
from backplane.wakeups import wake

UNSUBSCRIBE = signing.Signer(salt="unsubscribe")
_LONGEST_SUBJECT = 200
# PostgreSQL refuses NUL, and a terminal that prints the mail would obey the others.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def join_paragraphs(*paragraphs: str) -> str:
    """A mail's body. Empty paragraphs are left out."""
    return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)


def queue_mail(*, user: User, subject: str, body: str) -> None:
    """Tell a user what became of something of theirs, unless they have turned such mail off."""
    if user.wants_mail and user.is_reachable:
        signed_id = UNSUBSCRIBE.sign(str(user.pk))
        url = absolute(url_for("unsubscribe", signed_id))
        mail = Mail(user=user, address=user.email, subject=subject, body=body, unsubscribe_url=url)
        queue_all([mail])


def queue_all(mails: Sequence[Mail]) -> None:
    """Call it in the transaction that makes the change which the mails tell of. They are plain text."""
    if not mails:
        return
    for mail in mails:
        one_line = " ".join(mail.subject.split())
        mail.subject = _CONTROL_CHARACTERS.sub("", one_line)[:_LONGEST_SUBJECT]
        mail.body = _CONTROL_CHARACTERS.sub("", mail.body)
    Mail.objects.bulk_create(mails, batch_size=500)
    wake("accounts.send_mail")


def set_wants_mail(*, user: User, wanted: bool) -> None:
    User.objects.filter(pk=user.pk).update(wants_mail=wanted)
