"""One KernelBench measurement is one run, whichever commit, fork or copy it is read from."""

from collections.abc import Collection, Iterable
from typing import NamedTuple
from uuid import UUID

from kernelindex_kit.policy.naming import workload_dtypes
from kernelindex_kit.policy.sameness import baseline_key, native_source, sameness_key, upstream_key
from kernelindex_kit.policy.sources import KERNELBENCH, KERNELBENCH_EVAL, KERNELBENCH_LOCAL
from kernelindex_kit.records.bundle import Bundle, source_digest
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.entries import ImplementationEntry
from runs.models import Implementation, RunAlias


class Identity(NamedTuple):
    """The keys by which the index may hold a run already, and the run that it supersedes if it is new."""

    keys: tuple[str, ...] = ()
    replaces: UUID | None = None


class HeldRun(NamedTuple):
    id: UUID
    source: str
    dtypes: str


class _Keys(NamedTuple):
    # `kernelindex_kit.policy.sameness` says what each has in common with its copies.
    same: str
    upstream: str
    baseline: str


def kernelbench_identities(bundles: list[Bundle], entries: Iterable[ImplementationEntry]) -> dict[str, Identity]:
    """By run digest. `entries` are the implementations that come apart from the bundles."""
    code_digests = _code_digests(bundles, entries)
    keyed = []
    for bundle in bundles:
        run = bundle.run.spec
        code_digest = code_digests.get(run["implementationDigest"])
        # None is an implementation that nobody has. It is "" for a sample that came without its kernel.
        if code_digest is not None:
            keys = _Keys(
                same=sameness_key(run, code_digest),
                upstream=upstream_key(run, code_digest),
                baseline=baseline_key(run),
            )
            keyed.append((bundle, keys))
    held = held_by_key({key for _, keys in keyed for key in keys})
    return {bundle.run.digest: _identity(bundle, keys, held) for bundle, keys in keyed}


def held_by_key(keys: Collection[str]) -> dict[str, HeldRun]:
    aliases = RunAlias.objects.filter(key__among=keys)
    rows = aliases.values_list("key", "run", "run__source", "run__group__workload__dtypes")
    return {key: HeldRun(run_id, source, dtypes) for key, run_id, source, dtypes in rows}


def _code_digests(bundles: list[Bundle], entries: Iterable[ImplementationEntry]) -> dict[str, str]:
    """The digest of each implementation's source code, whether the index holds it or the batch brings it."""
    named = {bundle.run.spec["implementationDigest"] for bundle in bundles}
    code_digests = dict(Implementation.objects.filter(pk__among=named).values_list("digest", "source_digest"))
    brought = [entry.manifest for entry in entries]
    brought += [bundle.implementation for bundle in bundles if bundle.implementation]
    for manifest in brought:
        code_digests[manifest.digest] = source_digest(manifest.spec)
    return code_digests


def _identity(bundle: Bundle, keys: _Keys, held: dict[str, HeldRun]) -> Identity:
    source = native_source(bundle.run.spec)
    if bundle.history.id:
        # An export lists its runs' aliases and supersessions itself.
        return Identity((keys.same,))
    if source == KERNELBENCH:
        return _upstream_identity(keys, held.get(keys.baseline))
    if source == KERNELBENCH_EVAL:
        return _own_identity(bundle, (keys.same,), held)
    if keys.upstream in held:
        return Identity((keys.upstream,))
    return _own_identity(bundle, (keys.baseline, keys.same), held)


def _upstream_identity(keys: _Keys, earlier: HeldRun | None) -> Identity:
    """KernelBench's own run is the one that is cited, so it is published even when a copy came first."""
    if not earlier:
        return Identity((keys.same, keys.baseline))
    if earlier.source == KERNELBENCH_LOCAL:
        return Identity((keys.same,), replaces=earlier.id)
    return Identity((keys.same,))


def _own_identity(bundle: Bundle, keys: tuple[str, ...], held: dict[str, HeldRun]) -> Identity:
    """No file states its precision, so reading it again with another one corrects the earlier run."""
    earlier = next((held[key] for key in keys if key in held), None)
    if earlier and earlier.source == native_source(bundle.run.spec) and bundle.workload and bundle.operation:
        dtypes = " ".join(workload_dtypes(bundle.workload.spec, bundle.operation.spec))
        if dtypes != earlier.dtypes:
            return Identity((json_digest([keys[0], dtypes]),), replaces=earlier.id)
    return Identity(keys)
