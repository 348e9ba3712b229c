"""What stays the same when one KernelBench measurement is read again under another digest.

The keys are stored as aliases of their runs, so what goes into them must never change.
"""

from kernelindex_kit.policy.sources import KERNELBENCH, KERNELBENCH_EVAL, KERNELBENCH_LOCAL
from kernelindex_kit.records.bundle import logs_digest
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.kinds.run import BenchmarkRun

BASELINE_SOURCES = (KERNELBENCH, KERNELBENCH_LOCAL)


def native_source(run: BenchmarkRun) -> str:
    return run["sourceNative"]["source"] if "sourceNative" in run else ""


def is_kernelbench(run: BenchmarkRun) -> bool:
    """Whether its digest depends on the commit that its checkout was at."""
    return native_source(run) in (*BASELINE_SOURCES, KERNELBENCH_EVAL)


def sameness_key(run: BenchmarkRun, source_digest: str) -> str:
    """The same result for the same code, at any commit."""
    if native_source(run) == KERNELBENCH:
        return upstream_key(run, source_digest)
    # These keep their date, may have no timing, and must not stand in for KernelBench's own.
    outcome = [run["status"], run["observedAt"], run["environmentDigest"], logs_digest(run)]
    return json_digest([run["sourceNative"].get("externalId"), source_digest, run.get("timing"), *outcome])


def upstream_key(run: BenchmarkRun, source_digest: str) -> str:
    """The sameness key that this result has if KernelBench itself published it."""
    return json_digest([run["sourceNative"].get("externalId"), source_digest, run.get("timing")])


def baseline_key(run: BenchmarkRun) -> str:
    """The same row of a timing file, in any copy of KernelBench, whatever its date and the code beside it."""
    return json_digest([run["sourceNative"].get("externalId"), run.get("timing")])
