"""A stored run as a claim for a runner, and the reasons why some runs cannot be one."""

from collections.abc import Mapping

from backplane.prepared import prepared
from kernelindex_kit.policy.rerunnable import why_never_rerun
from kernelindex_kit.policy.runnable import why_not_runnable
from kernelindex_kit.policy.sources import COMMUNITY, RERUNS
from kernelindex_kit.policy.verdict import claimed_time
from kernelindex_kit.records.conventions import workloads_digest
from kernelindex_kit.records.job import Claim
from runs.models import Artifact, Run

_held_artifact = prepared(lambda digest: Artifact.objects.held().filter(pk=digest).values_list("pk"))


def claim_of(run: Run) -> Claim:
    """The run's manifests, with those of its files that the index holds."""
    group = run.group
    named = _named_files(run)
    held = Artifact.objects.held().in_bulk(named.values())
    files = tuple(held[digest].as_file(role) for role, digest in named.items() if digest in held)
    return Claim(
        run.manifest,
        group.protocol.manifest,
        group.environment.manifest,
        group.operation.manifest,
        group.workload.manifest,
        run.implementation.manifest,
        files,
    )


def why_not_measurable(run: Run) -> str:
    """A sentence, or "" when the harness can measure the run and compare a time with it."""
    if reason := why_never_rerun(run.standing.notices):
        return reason
    if not run.standing.holds_source:
        return "The index does not hold this implementation's source code."
    if not claimed_time(run.manifest.spec):
        return "This run claims no passing time that a rerun's samples could be compared with."
    operation = run.group.operation.manifest.spec
    workload = run.group.workload.manifest.spec
    if reason := why_not_runnable(operation, workload, run.implementation.manifest.spec):
        return reason
    for role, digest in _named_files(run).items():
        # The standing has answered for the source code, which saves a query.
        if digest != run.implementation.source_digest and not _held_artifact(digest):
            return f"The index does not hold this run's {role} file."
    return ""


def is_trusted(run: Run) -> bool:
    """Whether its code may run without a moderator reading it first."""
    return run.source.trusted and is_reference_vouched_for(run)


def is_reference_vouched_for(run: Run) -> bool:
    """The reference defines what correct means, so one that only submitters have used needs a moderator."""
    with_same_reference = Run.objects.filter(group__operation__reference_digest=run.group.operation.reference_digest)
    return with_same_reference.filter(submitter=None).exclude(source__in=(COMMUNITY, RERUNS)).exists()


def _named_files(run: Run) -> Mapping[str, str]:
    """The digest of each file that the run's manifests name, by its role."""
    named = {
        "source": run.implementation.source_digest,
        "reference": run.group.operation.reference_digest,
        "workloads": workloads_digest(run.group.workload.manifest.spec),
    }
    return {role: digest for role, digest in named.items() if digest}
