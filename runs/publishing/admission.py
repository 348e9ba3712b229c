"""Which runs of a batch are new, and what keeps a new one out. It writes nothing, so a rehearsal uses it too."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db import models
from django.utils import timezone

from backplane.ids import uuid7
from kernelindex_kit.policy.sameness import is_kernelbench, native_source
from kernelindex_kit.policy.sources import DIRECT, known_source
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import ImplementationEntry, Record, records_of
from kernelindex_kit.records.errors import Problem, RecordError
from runs.models import Artifact, Implementation, Run, RunAlias, Workload
from runs.publishing.copies import Identity, identities
from runs.publishing.entries import missing

# Time zones and wrong clocks explain this much.
FURTHEST_AHEAD = timedelta(days=1)

# Like `held_runs` and `entries.absent`, which answer for the index alone.
FindRuns = Callable[[Collection[str]], dict[str, UUID]]
FindAbsent = Callable[[type[models.Model], Iterable[str]], set[str]]


class Arrival(NamedTuple):
    """A bundle, and the id that its run has here."""

    bundle: Bundle
    id: UUID
    is_new: bool
    # The ids, digests and other keys by which that run was not known before.
    new_keys: list[str]
    # The run that it supersedes if it is new.
    replaces: UUID | None

    @property
    def new_aliases(self) -> list[str]:
        """A run's own id and digest are in its row."""
        own = (str(self.id), self.bundle.run.digest) if self.is_new else ()
        return [key for key in self.new_keys if key not in own]


def held_runs(keys: Collection[str]) -> dict[str, UUID]:
    """The id here of each run that the index knows by one of these ids and digests."""
    digests = {key for key in keys if key.startswith("sha256:")}
    return {
        **dict(RunAlias.objects.filter(key__among=keys).values_list("key", "run")),
        **dict(Run.objects.filter(digest__among=digests).values_list("digest", "id")),
        **{str(pk): pk for pk in Run.objects.filter(pk__among=set(keys) - digests).values_list("pk", flat=True)},
    }


def source_of(bundle: Bundle) -> str:
    return bundle.history.source or native_source(bundle.run.spec) or DIRECT


def arrivals_of(records: list[Record], find_runs: FindRuns, *, source: str = "") -> list[Arrival]:
    """One for each bundle. `source` replaces the source that each names."""
    bundles = records_of(Bundle, records)
    kernelbench = [bundle for bundle in bundles if is_kernelbench(bundle.run.spec)]
    imported = [bundle for bundle in kernelbench if known_source(source or source_of(bundle)).imported]
    known = identities(imported, records_of(ImplementationEntry, records))
    identified = [(bundle, known.get(bundle.run.digest, Identity())) for bundle in bundles]
    keys = [_keys(bundle, identity) for bundle, identity in identified]
    ids = find_runs({key for own in keys for key in own})

    arrivals = []
    for (bundle, identity), own in zip(identified, keys, strict=True):
        given = bundle.history.id
        held_id = next((ids[key] for key in own if key in ids and key != str(given)), None)
        if given and ids.get(str(given), held_id) != held_id:
            raise RecordError(Problem(f"{given} is already the id of another run", "id", bundle.line))
        run_id = held_id or given or uuid7()
        newly_known = {key: run_id for key in own if key not in ids}
        ids |= newly_known
        arrivals.append(Arrival(bundle, run_id, not held_id, list(newly_known), identity.replaces))
    return arrivals


def _keys(bundle: Bundle, identity: Identity) -> list[str]:
    """Everything by which the index could already know its run."""
    keys = (bundle.run.digest, *identity.keys, bundle.history.id, *bundle.history.aliases)
    return [str(key) for key in keys if key]


def check_new_runs(new: list[Bundle], find_absent: FindAbsent) -> None:
    """Raises the problems of the first that has any."""
    no_workload = find_absent(Workload, (bundle.run.spec["workloadDigest"] for bundle in new))
    no_implementation = find_absent(Implementation, (bundle.run.spec["implementationDigest"] for bundle in new))
    no_artifact = find_absent(Artifact, (digest for bundle in new for _, digest in bundle.history.attachments))
    for bundle in new:
        problems = problems_of(
            bundle,
            has_workload=bundle.run.spec["workloadDigest"] not in no_workload,
            has_implementation=bundle.run.spec["implementationDigest"] not in no_implementation,
        )
        for _, digest in bundle.history.attachments:
            if digest in no_artifact:
                problems.append(missing("row.attachments", "artifact", digest, bundle.line))
        if problems:
            raise RecordError(*problems)


def problems_of(bundle: Bundle, *, has_workload: bool, has_implementation: bool) -> list[Problem]:
    """What keeps a new run out, given whether its file or the index holds what it names."""
    spec, problems = bundle.run.spec, []
    if not has_workload:
        problems.append(missing("run.spec.workloadDigest", "workload", spec["workloadDigest"], bundle.line))
    if not has_implementation:
        digest = spec["implementationDigest"]
        problems.append(missing("run.spec.implementationDigest", "implementation", digest, bundle.line))
    if datetime.fromisoformat(spec["observedAt"]) > timezone.now() + FURTHEST_AHEAD:
        problems.append(Problem("is in the future", "run.spec.observedAt", bundle.line))
    return problems
