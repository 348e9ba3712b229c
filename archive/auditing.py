"""Deriving again all that the index stores, from its manifests, artifacts and signatures. Nothing is written."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import batched
from typing import Any

import orjson
from django.db import models
from django.db.models import Exists, OuterRef

from archive.snapshot import snapshot
from backplane.stamp_triggers import tables_lacking_stamp_triggers
from backplane.triggers import missing_triggers
from kernelindex_kit.policy.comparison import comparison_key
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.entries import ImplementationEntry, OperationEntry
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.manifest import (
    ENVIRONMENT,
    IMPLEMENTATION,
    OPERATION,
    PROJECT,
    PROTOCOL,
    RUN,
    WORKLOAD,
    Manifest,
    ManifestRole,
)
from reruns.auditing import audit_results
from reruns.coverage.auditing import audit_coverage
from reruns.models import SignedResult
from runs.models import (
    Artifact,
    AttachedFile,
    Environment,
    Group,
    Implementation,
    Operation,
    Project,
    Protocol,
    Run,
    Tally,
    Workload,
)
from runs.publishing import rows
from runs.publishing.attached_files import MODELS_BY_ROLE
from runs.publishing.counts import RunCounts
from runs.publishing.derivation import derive
from runs.publishing.standings import GROUPS_AT_ONCE

# These are not checked. They depend on what the index held, and on how it spelt names, when the record came.
_EDITORIAL = {"slug", "title", "tags", "summary", "project_id"}
_COLUMNS_OF_A_RUNS_GROUP = (
    "group__operation_id",
    "group__workload_id",
    "group__protocol_id",
    "group__environment_id",
    "group__metric",
    "group__statistic",
    "group__unit",
    "group__workload__correctness_key",
)


class Audit:
    def __init__(self) -> None:
        self.checked: Counter[str] = Counter()
        self._all_manifests_read = True

    def faults(self) -> Iterator[str]:
        with snapshot():
            yield from _missing_triggers()
            yield from self._manifests(Project.objects.exclude(text=""), PROJECT, _plain_row)
            yield from self._manifests(Protocol.objects.all(), PROTOCOL, _plain_row)
            yield from self._manifests(Environment.objects.all(), ENVIRONMENT, _plain_row)
            yield from self._manifests(Operation.objects.all(), OPERATION, _operation_row)
            yield from self._manifests(Implementation.objects.all(), IMPLEMENTATION, _implementation_row)
            yield from self._manifests(Workload.objects.all(), WORKLOAD, _workload_row, "operation__text")
            yield from self._manifests(Run.objects.all(), RUN, _run_row, *_COLUMNS_OF_A_RUNS_GROUP)
            yield from self._artifacts()
            yield from _misplaced_attached_files()
            if not self._all_manifests_read:
                # Verdicts and ranks are derived from the manifests.
                return
            self.checked["signatures"] = SignedResult.objects.count()
            yield from audit_results()
            yield from self._standings()
            yield from audit_coverage()

    def _manifests(
        self,
        table: models.QuerySet[Any],
        role: ManifestRole[Any],
        derive_row: Callable[[Manifest[Any], rows.Row], rows.Row],
        *joined: str,
    ) -> Iterator[str]:
        """Parse each manifest, and compare its row with the one that `derive_row` gives, which may read `joined`."""
        meta = table.model._meta
        own_columns = [field.attname for field in meta.concrete_fields]
        for stored in table.values(*own_columns, *joined).iterator():
            self.checked["manifests"] += 1
            name = f"{role.name} {stored[meta.pk.attname]}"
            try:
                manifest = role.parse(orjson.loads(stored["text"]))
                derived = derive_row(manifest, stored)
            except (RecordError, orjson.JSONDecodeError) as error:
                self._all_manifests_read = False
                yield f"{name}: is not a valid manifest: {error}"
            else:
                fixed = {column: value for column, value in derived.items() if column not in _EDITORIAL}
                yield from _differences(name, stored, fixed)

    def _artifacts(self) -> Iterator[str]:
        for stored in Artifact.objects.values().iterator(10):
            self.checked["artifacts"] += 1
            text = stored["text"]
            derived: rows.Row
            if stored["removed_at"]:
                derived = {"text": ""}
            else:
                derived = {"digest": text_digest(text), "size": len(text.encode())}
            yield from _differences(f"artifact {stored['digest']}", stored, derived)

    def _standings(self) -> Iterator[str]:
        counts = RunCounts()
        all_keys = Group.objects.order_by("pk").values_list("pk", flat=True).iterator()
        for keys in batched(all_keys, GROUPS_AT_ONCE, strict=False):
            for group in derive(keys):
                self.checked["comparison groups"] += 1
                yield from _differences(f"group {group.key}", group.stored._asdict(), group.derived._asdict())
                for run in group.runs:
                    self.checked["ranks and levels"] += 1
                    counts.count(group, run, run.derived)
                    if not run.stored:
                        yield f"run {run.id}: has no rank or level"
                    elif run.stored != run.derived:
                        yield from _differences(f"run {run.id}", run.stored._asdict(), run.derived._asdict())
        yield from _miscounts_of_runs(counts)


def _missing_triggers() -> Iterator[str]:
    for triggers in missing_triggers():
        yield f"table {triggers.table}: lacks a trigger that keeps its rows. `kernelindex prepare` restores it"
    for table in tables_lacking_stamp_triggers():
        yield f"table {table}: lacks a trigger that renews cached pages. `kernelindex prepare` restores it"


def _misplaced_attached_files() -> Iterator[str]:
    for role, model in MODELS_BY_ROLE.items():
        takers = model._default_manager.filter(pk=OuterRef("manifest_digest"))
        if model is Operation:
            takers = takers.filter(reference_digest="")
        for attached in AttachedFile.objects.filter(~Exists(takers), role=role):
            yield f"{attached}: is attached to {attached.manifest_digest}, which takes no such file"


def _differences(name: str, stored: Mapping[str, Any], derived: Mapping[str, Any]) -> Iterator[str]:
    for column, value in derived.items():
        if stored[column] != value:
            yield f"{name}: {column} is {str(stored[column])[:80]!r} and should be {str(value)[:80]!r}"


def _miscounts_of_runs(counts: RunCounts) -> Iterator[str]:
    stored_tallies = {
        f"{source} {gpu} {evidence}": runs
        for source, gpu, evidence, runs in Tally.objects.values_list("source", "gpu", "evidence", "runs")
    }
    tallies = {f"{source} {gpu} {evidence}": runs for (source, gpu, evidence), runs in counts.tallies.items()}
    yield from _miscounts("tally", stored_tallies, tallies)
    yield from _miscounts("operation", dict(Operation.objects.values_list("pk", "run_count")), counts.operations)
    yield from _miscounts("project", dict(Project.objects.values_list("pk", "run_count")), counts.projects)


def _miscounts(what: str, stored: Mapping[str, int], counted: Mapping[str, int]) -> Iterator[str]:
    for key in sorted(stored.keys() | counted.keys()):
        has, should_have = stored.get(key, 0), counted.get(key, 0)
        if has != should_have:
            yield f"{what} {key}: counts {has:,} runs and should count {should_have:,}"


def _plain_row(manifest: Manifest[Any], stored: rows.Row) -> rows.Row:
    return rows.manifest_row(manifest)


def _operation_row(manifest: Manifest[Any], stored: rows.Row) -> rows.Row:
    return rows.operation_row(OperationEntry(manifest))


def _implementation_row(manifest: Manifest[Any], stored: rows.Row) -> rows.Row:
    return rows.implementation_row(ImplementationEntry(manifest, "", license=stored["license"]), ())


def _workload_row(manifest: Manifest[Any], stored: rows.Row) -> rows.Row:
    return rows.workload_row(manifest, _operation(stored["operation__text"]).spec)


@lru_cache(maxsize=1024)
def _operation(text: str) -> Manifest[Any]:
    return OPERATION.parse(orjson.loads(text))


def _run_row(manifest: Manifest[Any], stored: rows.Row) -> rows.Row:
    operation = stored["group__operation_id"]
    correctness = stored["group__workload__correctness_key"]
    key = comparison_key(manifest.spec, operation_digest=operation, correctness=correctness)
    group = {f"group__{name}": value for name, value in rows.group_row(manifest.spec, operation).items()}
    return rows.run_row(manifest) | group | {"group_id": key}
