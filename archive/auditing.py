"""Deriving again all that the index stores, from its manifests, artifacts and signatures. Nothing is written."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import orjson
from django.db import models

from archive.snapshot import snapshot
from backplane.bulk import batches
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
from reruns.models import SignedResult
from runs.models import Artifact, Environment, Group, Implementation, Operation, Project, Protocol, Run, Tally, Workload
from runs.publishing import rows
from runs.publishing.derivation import derive
from runs.publishing.standings import GROUPS_AT_ONCE

# These depend on what the index held, and on how it spelt names, when the record came.
_EDITORIAL = {"slug", "title", "tags", "summary", "project_id"}
_GROUP_COLUMNS = ("operation_id", "workload_id", "protocol_id", "environment_id", "metric", "statistic", "unit")


class Audit:
    def __init__(self) -> None:
        self.checked: Counter[str] = Counter()
        self._all_manifests_read = True

    def faults(self) -> Iterator[str]:
        with snapshot():
            for triggers in missing_triggers():
                yield f"table {triggers.table}: lacks a trigger that keeps its rows. `kernelindex prepare` restores it"
            for table in tables_lacking_stamp_triggers():
                yield f"table {table}: lacks a trigger that renews cached pages. `kernelindex prepare` restores it"
            yield from self._manifests(Project.objects.exclude(text=""), PROJECT, _plain_row)
            yield from self._manifests(Protocol.objects.all(), PROTOCOL, _plain_row)
            yield from self._manifests(Environment.objects.all(), ENVIRONMENT, _plain_row)
            yield from self._manifests(Operation.objects.all(), OPERATION, _operation_row)
            yield from self._manifests(Implementation.objects.all(), IMPLEMENTATION, _implementation_row)
            yield from self._manifests(Workload.objects.all(), WORKLOAD, _workload_row, "operation__text")
            group = (f"group__{name}" for name in (*_GROUP_COLUMNS, "workload__correctness_key"))
            yield from self._manifests(Run.objects.all(), RUN, _run_row, *group)
            yield from self._artifacts()
            if not self._all_manifests_read:
                # Verdicts and ranks are derived from the manifests.
                return
            self.checked["signatures"] = SignedResult.objects.count()
            yield from audit_results()
            yield from self._standings()

    def _manifests(
        self,
        table: models.QuerySet[Any],
        role: ManifestRole[Any],
        derive_row: Callable[[Manifest[Any], rows.Row], rows.Row],
        *joined: str,
    ) -> Iterator[str]:
        meta = table.model._meta
        for stored in table.values(*(field.attname for field in meta.concrete_fields), *joined).iterator():
            self.checked["manifests"] += 1
            name = f"{role.name} {stored[meta.pk.attname]}"
            try:
                derived = derive_row(role.parse(orjson.loads(stored["text"])), stored)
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
            derived = (
                {"text": ""} if stored["removed_at"] else {"digest": text_digest(text), "size": len(text.encode())}
            )
            yield from _differences(f"artifact {stored['digest']}", stored, derived)

    def _standings(self) -> Iterator[str]:
        tallies: Counter[Any] = Counter()
        operations: Counter[Any] = Counter()
        projects: Counter[Any] = Counter()
        for keys in batches(Group.objects.order_by("pk").values_list("pk", flat=True).iterator(), GROUPS_AT_ONCE):
            for group in derive(keys):
                self.checked["comparison groups"] += 1
                yield from _differences(f"group {group.key}", group.stored._asdict(), group.derived._asdict())
                for run in group.runs:
                    self.checked["ranks and levels"] += 1
                    tallies[run.source, group.gpu, run.derived.evidence] += 1
                    operations[group.operation,] += 1
                    projects[run.derived.project_id,] += 1
                    if not run.stored:
                        yield f"run {run.id}: has no rank or level"
                    elif run.stored != run.derived:
                        yield from _differences(f"run {run.id}", run.stored._asdict(), run.derived._asdict())
        yield from _miscounts("tally", Tally.objects.values_list("source", "gpu", "evidence", "runs"), tallies)
        yield from _miscounts("operation", Operation.objects.values_list("pk", "run_count"), operations)
        yield from _miscounts("project", Project.objects.values_list("pk", "run_count"), projects)


def _differences(name: str, stored: Mapping[str, Any], derived: Mapping[str, Any]) -> Iterator[str]:
    for column, value in derived.items():
        if stored[column] != value:
            yield f"{name}: {column} is {str(stored[column])[:80]!r} and should be {str(value)[:80]!r}"


def _miscounts(what: str, table: models.QuerySet[Any, Any], counted: Counter[Any]) -> Iterator[str]:
    stored = Counter({row[:-1]: row[-1] for row in table.iterator()})
    for key in (stored - counted) + (counted - stored):
        yield f"{what} {' '.join(map(str, key))}: counts {stored[key]:,} runs and should count {counted[key]:,}"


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
    operation, correctness = stored["group__operation_id"], stored["group__workload__correctness_key"]
    key = comparison_key(manifest.spec, operation_digest=operation, correctness=correctness)
    group = {f"group__{name}": value for name, value in rows.group_row(manifest.spec, operation).items()}
    return rows.run_row(manifest) | group | {"group_id": key}
