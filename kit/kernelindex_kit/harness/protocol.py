"""Our way of measuring, as a protocol manifest."""

from kernelindex_kit.harness.job import WARM_UPS, Job
from kernelindex_kit.importers.measurement import COMPARATOR
from kernelindex_kit.policy import kernelbot
from kernelindex_kit.policy.timing import HARNESS_FAMILY, Timing, timer_name
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol

# Raise it with any change that could move a time or a check: runs under different versions are not compared.
VERSION = "3"
_OUTLIER_POLICY = (
    "Slow calls at the start count as warm-up. No other is dropped for its length. "
    "A call that a second clock does not confirm is retaken."
)


def protocol_of(job: Job) -> BenchmarkProtocol:
    comparator = kernelbot.COMPARATOR if job["is_gpumode"] else COMPARATOR
    return {
        "harness": {"name": "KernelIndex harness", "version": VERSION},
        "measurement": {
            "timer": timer_name(Timing(job["cache"], job["timer"]), on_cpu=job["device"] == "cpu"),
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
            "family": HARNESS_FAMILY,
            "notes": (
                f"Each call gets fresh secret inputs and a {job['cache']} cache. "
                "The outputs of timed calls are checked."
            ),
        },
    }
