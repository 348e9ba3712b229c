"""A stored run as a claim for a runner, and the reasons why some runs cannot be one."""

from backplane.prepared import prepared
from kernelindex_kit.policy.rerunnable import why_never_rerun
from kernelindex_kit.policy.runnable import obstacles_to_running
from kernelindex_kit.policy.sources import COMMUNITY, RERUNS
from kernelindex_kit.policy.verdict import claimed_time
from kernelindex_kit.records.bundle import named_files
from kernelindex_kit.records.job import Claim
from runs.models import Artifact, AttachedFile, Run

_held_artifact = prepared(lambda digest: Artifact.objects.held().filter(pk=digest).values_list("pk"))
_attached = prepared(
    lambda operation, workload, implementation: AttachedFile.objects.filter(
        manifest_digest__in=[operation, workload, implementation], in_use=True
    ).values_list("role", "artifact")
)


def claim_of(run: Run) -> Claim:
    """The run's manifests, with those of its files that the index holds."""
    group = run.group
    attached = attached_files(run)
    named = _named_files(run) | attached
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
        attached,
    )


def why_not_measurable(run: Run) -> str:
    """A sentence, or "" when the harness can measure the run and compare a time with it."""
    if reason := why_never_rerun(run.standing.notices):
        return reason
    if not run.standing.holds_source:
        return "The index does not hold this implementation's source code."
    if not claimed_time(run.manifest.spec, run.group.protocol.manifest.spec):
        return "This run claims no passing time that a rerun's samples could be compared with."
    operation = run.group.operation.manifest.spec
    workload = run.group.workload.manifest.spec
    attached = attached_files(run)
    if obstacles := obstacles_to_running(operation, workload, run.implementation.manifest.spec, attached):
        return " ".join(obstacle.reason for obstacle in obstacles)
    for role, digest in (_named_files(run) | attached).items():
        # The standing has answered for the source code, which saves a query.
        if digest != run.implementation.source_digest and not _held_artifact(digest):
            return f"The index does not hold this run's {role} file."
    return ""


def is_trusted(run: Run) -> bool:
    """Whether its code may run without a moderator reading it first."""
    if not run.source.trusted or not is_reference_vouched_for(run) or attached_files(run):
        return False
    # A file with a provenance was fetched or supplied after its run, and such code is always a stranger's.
    came_with_its_run = Artifact.objects.filter(origin_url="", license="", notice="", supplied_by=None)
    return came_with_its_run.filter(pk=run.implementation.source_digest).exists()


def is_reference_vouched_for(run: Run) -> bool:
    """The reference defines what correct means, so one that no imported record names needs a moderator."""
    if not run.group.operation.reference_digest:
        return False
    with_same_reference = Run.objects.filter(group__operation__reference_digest=run.group.operation.reference_digest)
    return with_same_reference.filter(submitter=None).exclude(source__in=(COMMUNITY, RERUNS)).exists()


def attached_files(run: Run) -> dict[str, str]:
    """The digest of each file that is attached to one of the run's manifests, by its role."""
    return dict(_attached(run.group.operation_id, run.group.workload_id, run.implementation_id))


def _named_files(run: Run) -> dict[str, str]:
    group = run.group
    return named_files(group.operation.manifest.spec, group.workload.manifest.spec, run.implementation.manifest.spec)
