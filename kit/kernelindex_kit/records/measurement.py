"""What the harness saw. A runner signs it, and the index makes a run of it."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import AfterValidator, Field, StringConstraints, TypeAdapter, with_config

from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import Status
from kernelindex_kit.records.validation import STRICT, validate
from kernelindex_kit.records.values import (
    NO_NUL,
    Count,
    Digest,
    Instant,
    Magnitude,
    Number,
    Ratio,
    Size,
    Text200,
    Text2000,
    Token,
)

LONGEST_LOG = 100_000
MOST_SAMPLES = 10_000

# A check is "unproven" when any output would have passed it, or when the code never got as far as being checked.
Outcome = Literal["passed", "failed", "unproven"]
# Whether the cache is flushed before each timed call, or left as the calls before it left it.
Cache = Literal["flushed", "warm"]
# What times a call on a GPU: CUDA events, or CUPTI through `torch.profiler`. It means nothing on a CPU.
Timer = Literal["events", "profiler"]


class Check(TypedDict):
    outcome: Outcome
    # A sentence for readers; after a pass it is empty, or a caveat.
    reason: Text2000
    checkedCalls: Size
    maximumAbsoluteError: NotRequired[Magnitude]
    maximumRelativeError: NotRequired[Magnitude]


class Input(TypedDict):
    shape: list[Size]
    dtype: Token


class Case(TypedDict):
    """One set of sizes as it really ran. `id` is a suite case's external id, and empty outside a suite."""

    id: Text200
    # The tensors that were passed, in order.
    inputs: list[Input]
    # Axes and numeric constants under the code's own names, and each plain number passed as `input_<position>`.
    values: dict[Text200, Number]
    samplesNs: Annotated[list[Count], Field(max_length=MOST_SAMPLES)]
    # The usual time of a call by the judge's own clock, with nothing taken off. The kernel took no longer than this.
    judgeBoundNs: NotRequired[Count]
    # How many of the samples are the judge's own times, because it did not believe what the kernel's process reported.
    raisedSamples: NotRequired[Size]
    # The reference's times on the same inputs, taken in turn with the kernel's.
    referenceSamplesNs: NotRequired[Annotated[list[Count], Field(max_length=MOST_SAMPLES)]]


@with_config(STRICT)
class Measurement(TypedDict):
    status: Status
    check: Check
    cases: list[Case]
    # The share of the measured time in which the device was at work. Absent when nothing was timed.
    busyShare: NotRequired[Ratio]
    referenceDigest: Digest
    sourceDigest: Digest
    protocol: BenchmarkProtocol
    environment: ExecutionEnvironment
    sandboxed: bool
    # What varies from job to job, and so stays out of the environment: clocks, temperature, retaken calls.
    telemetry: dict[Text200, Text200]
    log: Annotated[str, StringConstraints(max_length=LONGEST_LOG, pattern=NO_NUL)]
    observedAt: Instant


def _consistent(measurement: Measurement) -> Measurement:
    passed = measurement["status"] == "passed"
    if passed != (measurement["check"]["outcome"] == "passed"):
        raise ValueError("must have the status “passed” exactly when its check passed")
    if passed and not (is_timed(measurement) and measurement["check"]["checkedCalls"]):
        raise ValueError("cannot have passed without samples for every case and a checked call")
    return measurement


_MEASUREMENT: TypeAdapter[Measurement] = TypeAdapter(Annotated[Measurement, AfterValidator(_consistent)])


def parse_measurement(document: Any) -> Measurement:
    return validate(_MEASUREMENT, document, "measurement")


def is_timed(measurement: Measurement) -> bool:
    return bool(measurement["cases"]) and all(case["samplesNs"] for case in measurement["cases"])
