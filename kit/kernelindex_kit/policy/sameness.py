"""Keys that recognise one KernelBench measurement when it is read again, from another commit or fork.

Its run's digest cannot, since that depends on the checkout. The keys are stored as aliases of their runs, so what goes
into them must never change.
"""

from kernelindex_kit.policy.sources import KERNELBENCH, KERNELBENCH_EVAL, KERNELBENCH_LOCAL
from kernelindex_kit.records.bundle import logs_digest
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.kinds.run import BenchmarkRun

BASELINE_SOURCES = (KERNELBENCH, KERNELBENCH_LOCAL)


def native_source(run: BenchmarkRun) -> str:
    """The source that the run's own manifest names, if any."""
    return run["sourceNative"]["source"] if "sourceNative" in run else ""


def is_kernelbench(run: BenchmarkRun) -> bool:
    """Whether its digest depends on the commit that its checkout was at."""
    return native_source(run) in (*BASELINE_SOURCES, KERNELBENCH_EVAL)


def sameness_key(run: BenchmarkRun, code_digest: str) -> str:
    """The same for the same result of the same code, at any commit."""
    if native_source(run) == KERNELBENCH:
        return upstream_key(run, code_digest)
    # A local result needs more to tell it apart. It may have no timing, and its key must differ from KernelBench's own.
    parts = [
        run["sourceNative"].get("externalId"),
        code_digest,
        run.get("timing"),
        run["status"],
        run["observedAt"],
        run["environmentDigest"],
        logs_digest(run),
    ]
    return json_digest(parts)


def upstream_key(run: BenchmarkRun, code_digest: str) -> str:
    """The sameness key that this result has if KernelBench itself published it."""
    return json_digest([run["sourceNative"].get("externalId"), code_digest, run.get("timing")])


def baseline_key(run: BenchmarkRun) -> str:
    """The same for one row of a timing file, in any copy of KernelBench, whatever its date and the code beside it."""
    return json_digest([run["sourceNative"].get("externalId"), run.get("timing")])
