from celery import shared_task
from django.contrib.sessions.backends.db import SessionStore

from accounts.delivery import send_due_mail
from accounts.limits import forget_old_uses
from accounts.receipts import forget_expired_receipts
from accounts.signup import forget_unconfirmed


@shared_task(name="accounts.send_mail")
def send_mail() -> None:
    send_due_mail()


@shared_task(name="accounts.tidy")
def tidy() -> None:
    SessionStore.clear_expired()
    forget_old_uses()
    forget_unconfirmed()
    forget_expired_receipts()
