"""Inserting runs, with the comparison groups, cards and attachments that come with them."""

from collections.abc import Iterator

from django.utils import timezone

from accounts.models import User
from backplane.bulk import insert
from kernelindex_kit.policy.comparison import comparison_key
from kernelindex_kit.policy.hardware import Card, card_of
from kernelindex_kit.records.bundle import logs_digest, samples_digest
from runs.models import Attachment, Gpu, Group, Run, Workload
from runs.publishing import rows
from runs.publishing.admission import IncomingRun
from runs.publishing.entries import not_yet_held


def insert_runs(runs: list[IncomingRun], *, submitter: User | None) -> dict[str, str]:
    """All that they refer to must be stored. Returns the key of each group that gained a run, with its operation."""
    now = timezone.now()
    workloads = _workloads_of(runs)
    cards: list[Card] = []
    group_rows: dict[str, rows.Row] = {}
    run_rows: list[rows.Row] = []
    attachment_rows: list[rows.Row] = []
    for run in runs:
        spec = run.bundle.run.spec
        operation, correctness = workloads[spec["workloadDigest"]]
        key = comparison_key(spec, operation_digest=operation, correctness=correctness)
        if key not in group_rows:
            card = card_of(run.bundle.environment.spec["hardware"])
            cards.append(card)
            group_rows[key] = {**rows.group_row(spec, operation), "key": key, "gpu_id": card.slug}
        history = run.bundle.history
        run_rows.append(
            {
                **rows.run_row(run.bundle.run),
                "id": run.id,
                "group_id": key,
                "source_id": run.source,
                "submitter_id": submitter.pk if submitter else None,
                "published_at": history.published_at or now,
                "caveat": history.caveat,
                "retracted_at": history.retracted_at,
                "retraction_reason": history.retraction_reason,
                "reinstated": history.reinstated,
            }
        )
        attachment_rows += _attachment_rows(run)

    new_cards = not_yet_held(Gpu, cards, key=lambda card: card.slug)
    insert(Gpu, map(rows.card_row, new_cards))
    insert(Group, not_yet_held(Group, group_rows.values(), key=lambda row: row["key"]))
    insert(Run, run_rows)
    insert(Attachment, attachment_rows)
    return {key: row["operation_id"] for key, row in group_rows.items()}


def _workloads_of(runs: list[IncomingRun]) -> dict[str, tuple[str, str]]:
    """By digest, each workload's operation and correctness key."""
    digests = {run.bundle.run.spec["workloadDigest"] for run in runs}
    stored = Workload.objects.filter(pk__among=digests).values_list("digest", "operation", "correctness_key")
    return {digest: (operation, correctness) for digest, operation, correctness in stored}


def _attachment_rows(run: IncomingRun) -> Iterator[rows.Row]:
    """Those that an export lists, and the bundle's files that no manifest names. Each comes once."""
    spec = run.bundle.run.spec
    named_digests = (samples_digest(spec), logs_digest(spec))
    attached = list(run.bundle.history.attachments)
    for file in run.bundle.artifacts:
        if file.role not in ("source", "reference") and file.digest not in named_digests:
            attached.append((file.role, file.digest))
    for role, digest in dict.fromkeys(attached):
        yield {"run_id": run.id, "artifact_id": digest, "role": role}
