"""Taking a source's later retractions and caveats for runs that the index holds. An import never lifts either."""

from kernelindex_kit.records.bundle import source_digest
from runs.models import Run
from runs.publishing.admission import IncomingRun
from runs.publishing.corrections import announce_retractions


def update_held_runs(held: list[IncomingRun]) -> set[str]:
    """Returns the keys of the groups whose standings may have changed."""
    corrected = {run.id: run for run in held if run.bundle.history.retracted_at or run.bundle.history.caveat}
    groups = set()
    newly_retracted = []
    for run in Run.objects.filter(pk__among=corrected).select_related("implementation"):
        incoming = corrected[run.pk]
        history = incoming.bundle.history
        if not run.caveat and _caveat_applies(incoming, run):
            run.caveat = history.caveat
        if history.retracted_at and not run.retracted_at and not run.reinstated:
            run.retracted_at = history.retracted_at
            run.retraction_reason = history.retraction_reason
            newly_retracted.append(run)
        run.save(update_fields=["caveat", "retracted_at", "retraction_reason"])
        groups.add(run.group_id)
    announce_retractions(newly_retracted)
    return groups


def _caveat_applies(incoming: IncomingRun, run: Run) -> bool:
    """A fork can repeat a run and change its own copy of the problem. A caveat about that copy is not about the run."""
    bundle = incoming.bundle
    if bundle.run.digest == run.digest or not bundle.implementation:
        return True
    same_code = source_digest(bundle.implementation.spec) == run.implementation.source_digest
    return same_code and incoming.source == run.source_id
