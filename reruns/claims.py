"""A stored run as a claim for a runner, and whether its code is trusted."""

from kernelindex_kit.policy.sources import COMMUNITY, RERUNS
from kernelindex_kit.records.job import Claim
from reruns.needed_files import attached_digests, needed_files
from reruns.obstacles import in_words, obstacles_to_measuring
from runs.models import Artifact, Run


def claim_of(run: Run) -> Claim:
    """The run's manifests, with those of its files that the index holds."""
    group = run.group
    needed = needed_files(run)
    held = Artifact.objects.held().in_bulk([file.digest for file in needed])
    files = tuple(held[file.digest].as_file(file.role) for file in needed if file.digest in held)
    return Claim(
        run.manifest,
        group.protocol.manifest,
        group.environment.manifest,
        group.operation.manifest,
        group.workload.manifest,
        run.implementation.manifest,
        files,
        attached_digests(needed),
    )


def why_not_measurable(run: Run) -> str:
    """Every reason, or "" when the harness can measure the run and compare a time with it."""
    return in_words(obstacles_to_measuring(run, needed_files(run)))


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
    return attached_digests(needed_files(run))
