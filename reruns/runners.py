"""Registering, pausing and revoking runners."""

import re
from datetime import datetime

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.models import User
from backplane.refusal import Refusal
from kernelindex_kit.records.signatures import PUBLIC_KEY
from reruns.leases import end_leases
from reruns.models import Rerun, Runner
from runs.models import Verdict
from runs.publishing.lock import catalog_lock
from runs.publishing.verdicts import trust_key


def checked_name(typed: str) -> str:
    """A runner's name, or an operator's."""
    name = " ".join(typed.split())
    # A few letters are longer in lower case, which is how an operator is stored.
    if not (0 < len(name.lower()) <= 100 and name.isprintable()):
        raise Refusal("A runner needs a name and an operator, each of at most 100 characters.", status=400)
    return name


def checked_homepage(typed: str) -> str:
    homepage = typed.strip()
    if len(homepage) > 200:
        raise Refusal("A homepage's address may have at most 200 characters.", status=400)
    try:
        if homepage:
            URLValidator(["http", "https"])(homepage)
    except ValidationError:
        raise Refusal("A homepage is an address such as https://lab.example.org.", status=400) from None
    return homepage


def register_runner(
    *, name: str, operator: str, public_key: str, hardware: str, keep_busy: bool = True, homepage: str = ""
) -> Runner:
    """For a known key this replaces the details, and the results that were imported under it start to count."""
    name = checked_name(name)
    homepage = checked_homepage(homepage)
    operator_as_typed = checked_name(operator)
    # One spelling for each operator, or one operator could pass for the two that Replicated needs.
    operator = operator_as_typed.lower()
    public_key = public_key.strip().lower()
    if not re.fullmatch(PUBLIC_KEY, public_key):
        raise Refusal("A public key is the 64 hex digits that `kernelindex-runner doctor` prints.", status=400)
    if not re.fullmatch(r"[a-z0-9-]{0,200}", hardware):
        raise Refusal(
            "A hardware class is a slug such as nvidia-h200, as `kernelindex-runner doctor` prints.", status=400
        )

    with catalog_lock():
        runner = Runner.objects.filter(public_key=public_key).first() or Runner(public_key=public_key)
        if runner.revoked_at:
            raise Refusal("This key has been revoked. Make a new one, or reinstate its runner.")
        runner.name = name
        runner.operator = operator
        runner.operator_as_typed = operator_as_typed
        runner.homepage = homepage
        runner.hardware = hardware
        runner.keep_busy = keep_busy
        runner.registered_at = runner.registered_at or timezone.now()
        runner.save()
        Verdict.objects.filter(key_id=public_key).update(operator=operator)
        trust_key(key_id=public_key, trusted=True)
    return runner


@transaction.atomic
def pause_runner(*, runner: Runner, paused: bool, actor: User, reason: str) -> None:
    """A paused runner finishes its job and gets no other. Its verdicts still count."""
    record_decision(actor=actor, action="pause" if paused else "resume", target=runner, reason=reason)
    runner.paused = paused
    runner.save(update_fields=["paused"])


def revoke_runner(*, runner: Runner, revoked: bool, actor: User, reason: str) -> None:
    with catalog_lock():
        action = "revoke" if revoked else "reinstate"
        decision = record_decision(actor=actor, action=action, target=runner, reason=reason)
        set_revocation(runner, decision.made_at if revoked else None)


def set_revocation(runner: Runner, revoked_at: datetime | None) -> None:
    """Call it inside `catalog_lock`. It derives again every level that rests on the runner."""
    Runner.objects.filter(pk=runner.pk).update(revoked_at=revoked_at)
    runner.refresh_from_db()
    trust_key(key_id=runner.public_key, trusted=runner.trusted)
    if revoked_at:
        end_leases(Rerun.objects.filter(runner=runner))
