"""Applying the rules of `runs.publishing.copies` to the KernelBench runs that the index already holds."""

from collections import defaultdict
from itertools import batched
from typing import NamedTuple
from uuid import UUID

import orjson

from backplane.batching import key_batches
from backplane.bulk import insert, update
from kernelindex_kit.policy.sameness import BASELINE_SOURCES, baseline_key, native_source, sameness_key
from kernelindex_kit.policy.sources import KERNELBENCH_EVAL, KERNELBENCH_LOCAL
from runs.models import Run, RunAlias
from runs.publishing.copies import held_by_key
from runs.publishing.lock import catalog_lock

RUNS_AT_ONCE = 500


def rederive_keys() -> None:
    """Give each evaluation sample that came without its kernel the key by which it is known again."""
    runs = Run.objects.filter(source=KERNELBENCH_EVAL, implementation__source_digest="")
    for ids in key_batches(runs, RUNS_AT_ONCE):
        with catalog_lock():
            specs = {run.pk: run.manifest.spec for run in Run.objects.filter(pk__among=ids)}
            keys = {sameness_key(spec, ""): run_id for run_id, spec in specs.items() if native_source(spec)}
            unknown = keys.keys() - held_by_key(keys).keys()
            insert(RunAlias, [{"key": key, "run_id": keys[key]} for key in unknown])


def supersede_copies() -> None:
    """Leave one run in force for each baseline timing that the index holds several times. Derive standings after it."""
    for timings in batched(_baselines_in_force().items(), RUNS_AT_ONCE, strict=False):
        with catalog_lock():
            held = held_by_key([key for key, _ in timings])
            aliases, links = [], []
            for key, copies in timings:
                original, *others = sorted(copies)
                if key not in held:
                    aliases.append({"key": key, "run_id": original.id})
                links += [{"id": other.id, "superseded_by_id": original.id} for other in others if other.is_local]
            insert(RunAlias, aliases)
            update(Run, links)


class _Copy(NamedTuple):
    """Sorted, the one to keep comes first: KernelBench's own, or else one whose caveat says it is outdated."""

    is_local: bool
    lacks_caveat: bool
    id: UUID


def _baselines_in_force() -> dict[str, list[_Copy]]:
    runs = Run.objects.filter(source__in=BASELINE_SOURCES, superseded_by=None, retracted_at=None)
    copies = defaultdict(list)
    for run_id, source, caveat, text in runs.values_list("id", "source", "caveat", "text").iterator():
        spec = orjson.loads(text)["spec"]
        if native_source(spec):
            copy = _Copy(is_local=source == KERNELBENCH_LOCAL, lacks_caveat=not caveat, id=run_id)
            copies[baseline_key(spec)].append(copy)
    return copies
