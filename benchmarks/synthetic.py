"""A synthetic catalog with the shape of a real export: copies of it under new operations, with jittered numbers.

Nothing in it was measured. Its source is `synthetic` and its titles say so. Never publish it.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any
from uuid import UUID

import orjson
import zstandard

from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD

Line = tuple[str, dict[str, Any]]


class Synthetic:
    def __init__(self, export: Path, *, runs: int, operations: int, largest_group: int, seed: int = 7) -> None:
        self.runs, self.operations, self.largest_group = runs, operations, largest_group
        self.rng = random.Random(seed)
        self.real: dict[str, list[Any]] = defaultdict(list)
        with zstandard.open(export, "rt") as lines:
            for line in map(orjson.loads, lines):
                self.real[line["table"]].append(line["row"])
        self.digests: dict[str, str] = {}
        self.template = next(row for row in self.real["benchmark_runs"] if row["primaryUnit"] == "ns")
        self.entered = next(
            row for row in self.real["implementations"] if row["id"] == self.template["implementationId"]
        )

    def write(self, target: Path) -> None:
        with zstandard.open(target, "wb") as file:
            for table, row in self._lines():
                file.write(orjson.dumps({"table": table, "row": row}) + b"\n")

    def entrant(self, number: int, ns: int) -> Iterator[Line]:
        """One more implementation and run for the largest group."""
        yield self._implementation(self.entered, f"entrant-{number}")
        line = self._run(self.template)
        line[1]["manifest"]["run"]["spec"]["timing"]["latencyNs"] = {"mean": ns}
        yield line

    def _lines(self) -> Iterator[Line]:
        yield "sources", {"id": "synthetic", "slug": "synthetic"}
        yield from (("projects", row) for row in self.real["projects"])
        workloads = {row["id"]: row["operationId"] for row in self.real["workloads"]}
        measured = {workloads[row["workloadId"]] for row in self.real["benchmark_runs"]}
        measured |= {row["operationId"] for row in self.real["implementations"]}
        left = self.runs - self.largest_group
        copies = -(-left // len(self.real["benchmark_runs"]))
        # Operations without runs make up the number.
        spare = (row["id"] for _ in count() for row in self.real["operations"] if row["id"] not in measured)
        missing = max(0, self.operations - copies * len(measured))
        for copy in range(copies):
            share = missing // copies + (copy < missing % copies)
            yield from self._copy(f"synthetic-{copy}", measured | set(islice(spare, share)))
            yield from map(self._run, self.real["benchmark_runs"][:left])
            left -= len(self.real["benchmark_runs"])
        for number in range(self.largest_group):
            yield from self.entrant(number, round(self.rng.lognormvariate(12, 1)) + 1000)

    def _copy(self, label: str, operation_ids: set[str]) -> Iterator[Line]:
        for row in self.real["operations"]:
            if row["id"] in operation_ids:
                manifest = _labelled(row["manifest"])
                manifest["spec"]["semantics"]["expression"] = label
                self.digests[row["semanticDigest"]] = OPERATION.parse(manifest).digest
                yield "operations", {**row, "slug": f"{row['slug']}-{label}", "manifest": manifest}
        yield from (
            ("operation_aliases", row) for row in self.real["operation_aliases"] if row["operationId"] in operation_ids
        )
        for row in self.real["workloads"]:
            if row["operationId"] in operation_ids:
                manifest = _labelled(row["manifest"])
                manifest["spec"]["operationSpecDigest"] = self.digests[manifest["spec"]["operationSpecDigest"]]
                self.digests[row["workloadDigest"]] = WORKLOAD.parse(manifest).digest
                yield "workloads", {"manifest": manifest}
        yield from (self._implementation(row, label) for row in self.real["implementations"])

    def _implementation(self, row: dict[str, Any], label: str) -> Line:
        manifest = _labelled(row["manifest"])
        spec = manifest["spec"]
        spec["operation"]["specDigest"] = self.digests[spec["operation"]["specDigest"]]
        spec["projectRevision"]["version"] = f"{spec['projectRevision'].get('version', '')} {label}".strip()
        # Otherwise the entrants of the largest group would be repeats of one kernel.
        if "source" in spec and label.startswith("entrant"):
            spec["source"]["contentDigest"] = text_digest(label)
        self.digests[row["implementationDigest"]] = IMPLEMENTATION.parse(manifest).digest
        return "implementations", {
            "slug": f"{row['slug']}-{label}",
            "projectId": row["projectId"],
            "manifest": manifest,
        }

    def _run(self, row: dict[str, Any]) -> Line:
        run = _labelled(row["manifest"]["run"])
        spec, jitter = run["spec"], self.rng.uniform(0.8, 1.25)
        for name in ("workloadDigest", "implementationDigest"):
            spec[name] = self.digests[spec[name]]
        spec["sourceNative"]["source"] = "synthetic"
        if "timing" in spec:
            spec["timing"]["latencyNs"] = {
                name: round(ns * jitter) for name, ns in spec["timing"]["latencyNs"].items() if name != "confidence95"
            }
        for figure in spec.get("measurements", []):
            figure["value"] *= jitter
        run_id = UUID(int=UUID(row["id"]).int ^ self.rng.getrandbits(60))
        manifests = {**row["manifest"], "run": run}
        return "benchmark_runs", {
            "id": run_id,
            "sourceId": "synthetic",
            "publishedAt": row["publishedAt"],
            "manifest": manifests,
        }


def _labelled(manifest: dict[str, Any]) -> dict[str, Any]:
    twin: dict[str, Any] = orjson.loads(orjson.dumps(manifest))
    twin["metadata"]["title"] = f"Synthetic {twin['metadata'].get('title', '').replace('_', ' ')}"[:200]
    return twin
