"""Which runs of a batch are new, and what keeps a new one out. It writes nothing, so a dry run uses it too."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID, uuid7

from django.db import models
from django.utils import timezone

from kernelindex_kit.policy.sameness import is_kernelbench, native_source
from kernelindex_kit.policy.sources import DIRECT, known_source
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import ImplementationEntry, Record, records_of
from kernelindex_kit.records.errors import Problem, RecordError
from runs.models import Artifact, Implementation, Run, RunAlias, Workload
from runs.publishing.copies import Identity, kernelbench_identities
from runs.publishing.entries import missing
from runs.publishing.published import Supersession

# A run may be dated this far ahead, which time zones and wrong clocks explain.
FURTHEST_AHEAD = timedelta(days=1)

# Publishing passes `held_runs` and `entries.absent`. A dry run passes its own, which also know its earlier files.
type FindRuns = Callable[[Collection[str]], dict[str, UUID]]
type FindAbsent = Callable[[type[models.Model], Iterable[str]], set[str]]


class IncomingRun(NamedTuple):
    """A bundle that is being published, with what the index makes of it."""

    bundle: Bundle
    # The id that its run has here, or will have.
    id: UUID
    source: str
    is_new: bool
    # The ids, digests and other keys by which that run was not known before.
    new_keys: list[str]
    # The run that it supersedes if it is new.
    replaces: UUID | None

    @property
    def new_aliases(self) -> list[str]:
        """A new run's own id and digest are in its row, and need no alias."""
        if not self.is_new:
            return self.new_keys
        own_keys = (str(self.id), self.bundle.run.digest)
        return [key for key in self.new_keys if key not in own_keys]

    @property
    def supersessions(self) -> list[Supersession]:
        history = self.bundle.history
        pairs: list[Supersession] = []
        if self.is_new and self.replaces:
            pairs.append((self.replaces, self.id))
        if history.supersedes:
            pairs.append((history.supersedes, self.id))
        if history.superseded_by:
            pairs.append((self.id, history.superseded_by))
        return pairs


def held_runs(keys: Collection[str]) -> dict[str, UUID]:
    """The id here of each run that the index knows by one of these ids and digests."""
    digests = {key for key in keys if key.startswith("sha256:")}
    ids = set(keys) - digests
    found = dict(RunAlias.objects.filter(key__among=keys).values_list("key", "run"))
    found.update(Run.objects.filter(digest__among=digests).values_list("digest", "id"))
    for run_id in Run.objects.filter(pk__among=ids).values_list("pk", flat=True):
        found[str(run_id)] = run_id
    return found


def source_of(bundle: Bundle) -> str:
    return bundle.history.source or native_source(bundle.run.spec) or DIRECT


def identify_runs(records: list[Record], find_runs: FindRuns, *, source: str = "") -> list[IncomingRun]:
    """One for each bundle. `source` replaces the source that each names."""
    bundles = records_of(Bundle, records)
    identities = _identities(bundles, records_of(ImplementationEntry, records), source)
    keys_of_bundles = [_keys(bundle, identity) for bundle, identity in zip(bundles, identities, strict=True)]
    id_by_key = find_runs(set().union(*keys_of_bundles))

    incoming = []
    for bundle, identity, keys in zip(bundles, identities, keys_of_bundles, strict=True):
        held_id = _held_id(bundle, keys, id_by_key)
        run_id = held_id or bundle.history.id or uuid7()
        newly_known = {key: run_id for key in keys if key not in id_by_key}
        # A later bundle of this batch may be the same run.
        id_by_key.update(newly_known)
        incoming.append(
            IncomingRun(
                bundle=bundle,
                id=run_id,
                source=source or source_of(bundle),
                is_new=held_id is None,
                new_keys=list(newly_known),
                replaces=identity.replaces,
            )
        )
    return incoming


def _identities(bundles: list[Bundle], implementations: list[ImplementationEntry], source: str) -> list[Identity]:
    """One for each bundle. It is empty except for KernelBench's imported runs, which can come under many digests."""
    kernelbench = [bundle for bundle in bundles if is_kernelbench(bundle.run.spec)]
    imported = [bundle for bundle in kernelbench if known_source(source or source_of(bundle)).imported]
    by_digest = kernelbench_identities(imported, implementations)
    return [by_digest.get(bundle.run.digest, Identity()) for bundle in bundles]


def _keys(bundle: Bundle, identity: Identity) -> list[str]:
    """Everything by which the index could already know its run, the most telling first."""
    keys = (bundle.run.digest, *identity.keys, bundle.history.id, *bundle.history.aliases)
    return [str(key) for key in keys if key]


def _held_id(bundle: Bundle, keys: list[str], id_by_key: dict[str, UUID]) -> UUID | None:
    """The run that the bundle repeats. The id that it states is no proof of that, and must not be another run's."""
    stated_id = str(bundle.history.id)
    matches = (id_by_key[key] for key in keys if key in id_by_key and key != stated_id)
    held_id = next(matches, None)
    if stated_id in id_by_key and id_by_key[stated_id] != held_id:
        raise RecordError(Problem(f"{stated_id} is already the id of another run", "id", bundle.line))
    return held_id


def check_new_runs(new: list[Bundle], find_absent: FindAbsent) -> None:
    """Raises the problems of the first that has any."""
    absent_workloads = find_absent(Workload, (bundle.run.spec["workloadDigest"] for bundle in new))
    absent_implementations = find_absent(Implementation, (bundle.run.spec["implementationDigest"] for bundle in new))
    absent_artifacts = find_absent(Artifact, (digest for bundle in new for _, digest in bundle.history.attachments))
    for bundle in new:
        problems = problems_of(
            bundle,
            has_workload=bundle.run.spec["workloadDigest"] not in absent_workloads,
            has_implementation=bundle.run.spec["implementationDigest"] not in absent_implementations,
        )
        for _, digest in bundle.history.attachments:
            if digest in absent_artifacts:
                problems.append(missing("row.attachments", "artifact", digest, bundle.line))
        if problems:
            raise RecordError(*problems)


def problems_of(bundle: Bundle, *, has_workload: bool, has_implementation: bool) -> list[Problem]:
    """What keeps a new run out, given whether its file or the index holds what it names."""
    spec = bundle.run.spec
    problems = []
    if not has_workload:
        problems.append(missing("run.spec.workloadDigest", "workload", spec["workloadDigest"], bundle.line))
    if not has_implementation:
        digest = spec["implementationDigest"]
        problems.append(missing("run.spec.implementationDigest", "implementation", digest, bundle.line))
    if datetime.fromisoformat(spec["observedAt"]) > timezone.now() + FURTHEST_AHEAD:
        problems.append(Problem("is in the future", "run.spec.observedAt", bundle.line))
    return problems
