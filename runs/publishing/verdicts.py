"""Storing what controlled reruns found. These are the only writes that can make a run Verified."""

from django.db.models import QuerySet

from accounts.decisions import record_decision
from accounts.models import User
from backplane.locks import lock_scopes
from kernelindex_kit.policy.evidence import Outcome
from runs.models import Group, Verdict
from runs.publishing.announcements import announce_record_times
from runs.publishing.lock import catalog_lock
from runs.publishing.standings import refresh_groups


def record_verdict(*, verdict: Verdict) -> None:
    with catalog_lock():
        verdict.save(force_insert=True)
        lock_scopes(verdict.run.scope)
        beaten = refresh_groups(_groups_of(Verdict.objects.filter(pk=verdict.pk)))
        announce_record_times(beaten)


def trust_key(*, key_id: str, trusted: bool) -> None:
    """Let the verdicts and measurements that a key signed count, or stop counting."""
    with catalog_lock():
        signed = Verdict.objects.filter(key_id=key_id)
        signed.update(trusted=trusted)
        refresh_groups(_groups_of(signed))


def overrule_verdict(*, verdict: Verdict, overruled: bool, actor: User, reason: str) -> None:
    with catalog_lock():
        record_decision(actor=actor, action="overrule" if overruled else "uphold", target=verdict, reason=reason)
        chosen = Verdict.objects.filter(pk=verdict.pk)
        chosen.update(overruled=overruled)
        refresh_groups(_groups_of(chosen))


def _groups_of(verdicts: QuerySet[Verdict]) -> set[str]:
    """Those of their claims and measurements, and any other in which a kernel found incorrect may have a run."""
    keys = set()
    for claim_group, measurement_group in verdicts.values_list("run__group", "measurement__group"):
        keys.add(claim_group)
        if measurement_group:
            keys.add(measurement_group)
    workloads = verdicts.filter(outcome=Outcome.INCORRECT).values("run__group__workload")
    keys.update(Group.objects.filter(workload__in=workloads).values_list("key", flat=True))
    return keys
