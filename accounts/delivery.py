"""Sending the mail that waits."""

import logging
from datetime import timedelta
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.core.mail import mailers
from django.core.mail.backends.base import BaseEmailBackend
from django.utils import timezone

from accounts.mail_message import message_for
from accounts.models import Mail
from accounts.smtp import Unanswered

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 12
# This SMTP code faults the index's settings, not the message. The message can go once they are put right.
_AUTHENTICATION_REQUIRED = 530


def send_due_mail() -> None:
    """Send all that is due. A message is deleted only once the server has taken or refused it, so none is lost."""
    if not _next_due():
        return
    try:
        with mailers.default as server:
            while mail := _next_due():
                if _claim(mail):
                    _send(mail, server)
    except OSError as error:
        log.warning("Mail waits for the next sweep: %s", error)


def _next_due() -> Mail | None:
    return Mail.objects.filter(due_at__lte=timezone.now()).order_by("due_at", "pk").first()


def _claim(mail: Mail) -> bool:
    """Postpone the message, which hides it from other workers and brings it back if this one dies.

    False if another worker has claimed it first.
    """
    later = timezone.now() + timedelta(minutes=2**mail.attempts)
    unclaimed = Mail.objects.filter(pk=mail.pk, due_at=mail.due_at)
    return bool(unclaimed.update(due_at=later))


def _send(mail: Mail, server: BaseEmailBackend) -> None:
    message = message_for(mail)
    try:
        server.send_messages([message])
    except Unanswered as silence:
        # A slow server is still checking the message, and will deliver it (RFC 1047). One that hung up may not.
        _give_up_or_retry(mail, "got no answer", final=silence.timed_out)
        raise
    except SMTPRecipientsRefused as refusal:
        # A message has one recipient.
        code, _explanation = next(iter(refusal.recipients.values()))
        _give_up_or_retry(mail, f"was refused with {code}", final=_is_final(code))
    except SMTPDataError as refusal:
        _give_up_or_retry(mail, f"was refused with {refusal.smtp_code}", final=_is_final(refusal.smtp_code))
    except ValueError:
        _give_up_or_retry(mail, "has an address that cannot be written", final=True)
    else:
        mail.delete()


def _is_final(code: int) -> bool:
    return code >= 500 and code != _AUTHENTICATION_REQUIRED


def _give_up_or_retry(mail: Mail, outcome: str, *, final: bool) -> None:
    attempts = mail.attempts + 1
    if final or attempts >= MOST_ATTEMPTS:
        log.warning("Mail %s %s, and is not sent again.", mail.pk, outcome)
        mail.delete()
    else:
        log.warning("Mail %s %s, in attempt %s of %s.", mail.pk, outcome, attempts, MOST_ATTEMPTS)
        Mail.objects.filter(pk=mail.pk).update(attempts=attempts)
