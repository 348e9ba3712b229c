"""Our way of measuring, as a protocol manifest."""

from kernelindex_kit.harness.job import WARM_UPS, Job
from kernelindex_kit.importers.measurement import COMPARATOR
from kernelindex_kit.policy import kernelbot
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol

# Raise it with any change that could move a time or a check: runs under different versions are not compared.
VERSION = "2"
_OUTLIER_POLICY = (
    "Slow calls at the start count as warm-up. No other is dropped for its length. "
    "A call that a second clock does not confirm is retaken."
)


def protocol_of(job: Job) -> BenchmarkProtocol:
    comparator = kernelbot.COMPARATOR if job["is_gpumode"] else COMPARATOR
    return {
        "harness": {"name": "KernelIndex harness", "version": VERSION},
        "measurement": {
            "timer": "cuda_events" if job["device"] != "cpu" else "wall_clock",
            "compileIncluded": False,
            "setupIncluded": False,
            "warmupIterations": WARM_UPS,
            "samples": job["samples"],
            "inputRegeneration": "every_call",
            "outlierPolicy": _OUTLIER_POLICY,
            "primaryStatistic": "mean",
        },
        "correctness": {"reference": "The operation's reference, in a process of its own", "comparator": comparator},
        "comparability": {
            "family": "kernelindex_harness",
            "notes": "Each call gets fresh secret inputs and a flushed cache. The outputs of timed calls are checked.",
        },
    }
