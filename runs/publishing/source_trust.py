"""Whether runners take a source's code before a moderator has read it."""

from accounts.decisions import record_decision
from accounts.models import User
from runs.models import Source
from runs.publishing.lock import catalog_lock


def trust_source(*, source: Source, trusted: bool, actor: User, reason: str) -> None:
    with catalog_lock():
        record_decision(actor=actor, action="trust" if trusted else "distrust", target=source, reason=reason)
        Source.objects.filter(pk=source.pk).update(trusted=trusted)
