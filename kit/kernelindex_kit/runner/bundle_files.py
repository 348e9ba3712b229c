"""The bundles that `measure` writes, and whether one of them already answers a task."""

import json
from pathlib import Path

from kernelindex_kit.harness import Task, describe_environment
from kernelindex_kit.harness.job import job_of
from kernelindex_kit.harness.protocol import protocol_of
from kernelindex_kit.importers.measurement import read_telemetry
from kernelindex_kit.records.bundle import Bundle, parse_bundle, reference_digest, source_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import read_file


def bundle_text(bundle: Bundle) -> str:
    return json.dumps(bundle.document, indent=2) + "\n"


def bundle_that_answers(task: Task, path: Path) -> Bundle | None:
    """The bundle at `path`, if it measured the same code and cases, in the same way, on the same kind of machine."""
    try:
        bundle = read_file(path, parse_bundle)
    except RecordError:
        return None
    if not (bundle.operation and bundle.implementation and bundle.workload):
        return None
    if _timed_out_at_another_limit(bundle, task):
        return None
    job = job_of(task)
    # A module's sizes are in its code, and may be known only from running it.
    has_same_cases = job["is_module"] or bundle.workload.digest == task.workload.digest
    is_same = (
        has_same_cases
        and reference_digest(bundle.operation.spec) == reference_digest(task.operation.spec)
        and source_digest(bundle.implementation.spec) == source_digest(task.implementation.spec)
        and bundle.implementation.spec["callable"] == job["entry"]
        and bundle.implementation.metadata.get("authors") == task.implementation.metadata.get("authors")
        and bundle.protocol.spec == protocol_of(job)
        and bundle.environment.spec == describe_environment(task.machine)
    )
    return bundle if is_same else None


def _timed_out_at_another_limit(bundle: Bundle, task: Task) -> bool:
    if bundle.run.spec["status"] != "timeout":
        return False
    return not task.limits.time_limit_fact.items() <= read_telemetry(bundle).items()
