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


class _Held(NamedTuple):
    id: UUID
    source: str
    dtypes: str


class _Keys(NamedTuple):
    same: str
    upstream: str
    baseline: str


def identities(bundles: list[Bundle], carried: Iterable[ImplementationEntry]) -> dict[str, Identity]:
    """For KernelBench's bundles, by run digest. `carried` are the implementations that come apart from them."""
    named = {bundle.run.spec["implementationDigest"] for bundle in bundles}
    code = dict(Implementation.objects.filter(pk__among=named).values_list("digest", "source_digest"))
    manifests = [entry.manifest for entry in carried] + [bundle.implementation for bundle in bundles]
    code |= {manifest.digest: source_digest(manifest.spec) for manifest in manifests if manifest}
    keyed = []
    for bundle in bundles:
        run = bundle.run.spec
        # It is empty for a sample that came without its kernel.
        source = code.get(run["implementationDigest"])
        if source is not None:
            keyed.append((bundle, _Keys(sameness_key(run, source), upstream_key(run, source), baseline_key(run))))
    held = held_by_key({key for _, keys in keyed for key in keys})
    return {bundle.run.digest: _identity(bundle, keys, held) for bundle, keys in keyed}


def held_by_key(keys: Collection[str]) -> dict[str, _Held]:
    aliases = RunAlias.objects.filter(key__among=keys)
    rows = aliases.values_list("key", "run", "run__source", "run__group__workload__dtypes")
    return {key: _Held(run_id, source, dtypes) for key, run_id, source, dtypes in rows}


def _identity(bundle: Bundle, keys: _Keys, held: dict[str, _Held]) -> Identity:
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


def _upstream_identity(keys: _Keys, earlier: _Held | None) -> Identity:
    """KernelBench's own run is the one that is cited, so it is published even when a copy came first."""
    if not earlier:
        return Identity((keys.same, keys.baseline))
    return Identity((keys.same,), replaces=earlier.id if earlier.source == KERNELBENCH_LOCAL else None)


def _own_identity(bundle: Bundle, keys: tuple[str, ...], held: dict[str, _Held]) -> Identity:
    """No file states its precision, so reading it again with another one corrects the earlier run."""
    earlier = next((held[key] for key in keys if key in held), None)
    if earlier and earlier.source == native_source(bundle.run.spec) and bundle.workload and bundle.operation:
        dtypes = " ".join(workload_dtypes(bundle.workload.spec, bundle.operation.spec))
        if dtypes != earlier.dtypes:
            return Identity((json_digest([keys[0], dtypes]),), replaces=earlier.id)
    return Identity(keys)
