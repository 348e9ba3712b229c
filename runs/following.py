"""Following a run or an operation, and the mail that it brings."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.core import signing
from django.db import transaction
from django.db.models import Q, QuerySet

from accounts.mail import queue_all
from accounts.models import Mail, User
from backplane.links import absolute, url_for
from runs.models import Follow, Operation, Run

UNFOLLOW = signing.Signer(salt="unfollow")


def follows_of(user: User, target: Run | Operation) -> QuerySet[Follow]:
    return user.follows.filter(**_fields_for(target))


def follow(*, user: User, target: Run | Operation) -> None:
    Follow.objects.get_or_create(user=user, **_fields_for(target))


def unfollow(*, user: User, target: Run | Operation) -> None:
    follows_of(user, target).delete()


def tell_followers(*, run: Run, subject: str, body: str, but: Collection[int] = ()) -> None:
    """One mail to each follower, apart from the users in `but`, who hear of it another way."""
    follows = _follows_covering(run).exclude(user__among=but).select_related("user").order_by("pk")
    followed_by_user = defaultdict(set)
    for each in follows:
        followed_by_user[each.user].add("this run" if each.run_id else "this run’s operation")
    mails = []
    for user, followed in followed_by_user.items():
        if user.is_reachable:
            text = f"{body}\n\nYou follow {' and '.join(sorted(followed))}."
            link = _unfollow_link(user, run)
            mails.append(Mail(user=user, address=user.email, subject=subject, body=text, unsubscribe_url=link))
    queue_all(mails)


@transaction.atomic
def stop_mail_about(*, user: User, subject: Run | Operation) -> None:
    """A run's mail comes through its operation too, so both follows end."""
    if isinstance(subject, Run):
        _follows_covering(subject).filter(user=user).delete()
        Mail.objects.filter(user=user, unsubscribe_url=_unfollow_link(user, subject)).delete()
    else:
        unfollow(user=user, target=subject)


def reader_and_subject(key: str) -> tuple[User, Run | Operation] | None:
    """Whom and what the key in a mail's link names. It is "<user id>.<run id>", or in older mails a follow's id."""
    user_id, _, run_id = key.partition(".")
    if not run_id:
        return _reader_and_subject_of_follow(key)
    user = User.objects.filter(pk=user_id).first()
    run = Run.objects.filter(pk=run_id).first()
    return (user, run) if user and run else None


def _reader_and_subject_of_follow(follow_id: str) -> tuple[User, Run | Operation] | None:
    named = Follow.objects.filter(pk=follow_id).first()
    if not named:
        return None
    subject = named.run or named.operation
    assert subject
    return named.user, subject


def _unfollow_link(user: User, run: Run) -> str:
    """It names no follow, so it still works after following anew."""
    key = UNFOLLOW.sign(f"{user.pk}.{run.pk}")
    return absolute(url_for("unfollow", key))


def _follows_covering(run: Run) -> QuerySet[Follow]:
    return Follow.objects.filter(Q(run=run) | Q(operation=run.group.operation_id))


def _fields_for(target: Run | Operation) -> dict[str, Any]:
    if isinstance(target, Run):
        return {"run": target}
    return {"operation": target}
