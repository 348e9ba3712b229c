"""A synthetic catalog with the shape of a real export: copies of it under new operations, with jittered numbers.

Nothing in it was measured. Its source is `synthetic` and its titles say so. Never publish it.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterator
from compression import zstd
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID

import orjson

from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD

type Row = dict[str, Any]


class Line(NamedTuple):
    """One line of an export."""

    table: str
    row: Row


class Synthetic:
    """About `operations` operations with `runs` runs, of which `largest_group` are added to one comparison group."""

    def __init__(self, export: Path, *, runs: int, operations: int, largest_group: int, seed: int = 7) -> None:
        self.runs = runs
        self.operations = operations
        self.largest_group = largest_group
        self.rng = random.Random(seed)
        self.real = _rows_by_table(export)
        # From each real digest to that of its latest copy.
        self.copied_digests: dict[str, str] = {}
        # The largest group is made of copies of this run, each with a copy of its implementation.
        self.model_run = next(row for row in self.real["benchmark_runs"] if row["primaryUnit"] == "ns")
        implementations = {row["id"]: row for row in self.real["implementations"]}
        self.model_implementation = implementations[self.model_run["implementationId"]]

    def write(self, target: Path) -> None:
        with zstd.open(target, "wb") as file:
            for line in self._lines():
                file.write(orjson.dumps({"table": line.table, "row": line.row}) + b"\n")

    def rival(self, number: int, ns: int) -> tuple[Line, Line]:
        """One more implementation for the largest group, and its run."""
        # Without source code of its own, each would count as a repeat of one kernel.
        implementation = self._implementation(self.model_implementation, f"entrant-{number}", new_code=True)
        run = self._run(self.model_run)
        run.row["manifest"]["run"]["spec"]["timing"]["latencyNs"] = {"mean": ns}
        return implementation, run

    def _lines(self) -> Iterator[Line]:
        yield Line("sources", {"id": "synthetic", "slug": "synthetic"})
        for row in self.real["projects"]:
            yield Line("projects", row)
        yield from self._copies(runs=self.runs - self.largest_group)
        for number in range(self.largest_group):
            ns = round(self.rng.lognormvariate(12, 1)) + 1000
            yield from self.rival(number, ns)

    def _copies(self, *, runs: int) -> Iterator[Line]:
        """As many copies of the export as give this many runs."""
        real_runs = self.real["benchmark_runs"]
        copies = math.ceil(runs / len(real_runs))
        used = self._used_operations()
        # Operations without runs make up the number, and are spread evenly over the copies.
        unused = cycle(row["id"] for row in self.real["operations"] if row["id"] not in used)
        missing = max(0, self.operations - copies * len(used))

        for copy in range(copies):
            share = missing // copies
            if copy < missing % copies:
                share += 1
            operation_ids = used | set(islice(unused, share))
            yield from self._all_but_runs(f"synthetic-{copy}", operation_ids)

            runs_left = runs - copy * len(real_runs)
            for row in real_runs[:runs_left]:
                yield self._run(row)

    def _used_operations(self) -> set[str]:
        """The ids of the real operations that have a run or an implementation."""
        operation_of_workload = {row["id"]: row["operationId"] for row in self.real["workloads"]}
        with_runs = {operation_of_workload[row["workloadId"]] for row in self.real["benchmark_runs"]}
        with_implementations = {row["operationId"] for row in self.real["implementations"]}
        return with_runs | with_implementations

    def _all_but_runs(self, label: str, operation_ids: set[str]) -> Iterator[Line]:
        for row in self.real["operations"]:
            if row["id"] in operation_ids:
                yield self._operation(row, label)
        for row in self.real["operation_aliases"]:
            if row["operationId"] in operation_ids:
                yield Line("operation_aliases", row)
        for row in self.real["workloads"]:
            if row["operationId"] in operation_ids:
                yield self._workload(row)
        for row in self.real["implementations"]:
            yield self._implementation(row, label)

    def _operation(self, row: Row, label: str) -> Line:
        manifest = _synthetic_copy(row["manifest"])
        manifest["spec"]["semantics"]["expression"] = label
        self.copied_digests[row["semanticDigest"]] = OPERATION.parse(manifest).digest
        return Line("operations", {**row, "slug": f"{row['slug']}-{label}", "manifest": manifest})

    def _workload(self, row: Row) -> Line:
        manifest = _synthetic_copy(row["manifest"])
        spec = manifest["spec"]
        spec["operationSpecDigest"] = self.copied_digests[spec["operationSpecDigest"]]
        self.copied_digests[row["workloadDigest"]] = WORKLOAD.parse(manifest).digest
        return Line("workloads", {"manifest": manifest})

    def _implementation(self, row: Row, label: str, *, new_code: bool = False) -> Line:
        manifest = _synthetic_copy(row["manifest"])
        spec = manifest["spec"]
        spec["operation"]["specDigest"] = self.copied_digests[spec["operation"]["specDigest"]]
        version = spec["projectRevision"].get("version", "")
        spec["projectRevision"]["version"] = f"{version} {label}".strip()
        if new_code and "source" in spec:
            spec["source"]["contentDigest"] = text_digest(label)
        self.copied_digests[row["implementationDigest"]] = IMPLEMENTATION.parse(manifest).digest
        copied = {"slug": f"{row['slug']}-{label}", "projectId": row["projectId"], "manifest": manifest}
        return Line("implementations", copied)

    def _run(self, row: Row) -> Line:
        manifest = _synthetic_copy(row["manifest"]["run"])
        spec = manifest["spec"]
        for name in ("workloadDigest", "implementationDigest"):
            spec[name] = self.copied_digests[spec[name]]
        spec["sourceNative"]["source"] = "synthetic"
        _scale_figures(spec, self.rng.uniform(0.8, 1.25))
        # An id begins with its time, which the copy keeps.
        run_id = UUID(int=UUID(row["id"]).int ^ self.rng.getrandbits(60))
        copied = {
            "id": run_id,
            "sourceId": "synthetic",
            "publishedAt": row["publishedAt"],
            "manifest": {**row["manifest"], "run": manifest},
        }
        return Line("benchmark_runs", copied)


def _rows_by_table(export: Path) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    with zstd.open(export, "rt") as lines:
        for line in map(orjson.loads, lines):
            rows[line["table"]].append(line["row"])
    return rows


def _synthetic_copy(manifest: Row) -> Row:
    """A deep copy whose title says that it is synthetic."""
    copied: Row = orjson.loads(orjson.dumps(manifest))
    title = copied["metadata"].get("title", "").replace("_", " ")
    copied["metadata"]["title"] = f"Synthetic {title}"[:200]
    return copied


def _scale_figures(spec: Row, factor: float) -> None:
    if "timing" in spec:
        latency = spec["timing"]["latencyNs"]
        latency.pop("confidence95", None)
        spec["timing"]["latencyNs"] = {name: round(ns * factor) for name, ns in latency.items()}
    for figure in spec.get("measurements", []):
        figure["value"] *= factor
