"""One measurement of an implementation on a workload."""

from typing import Literal, NotRequired, TypedDict

from kernelindex_kit.records.kinds.envelope import ArtifactRef
from kernelindex_kit.records.values import (
    Commit,
    Count,
    Digest,
    Duration,
    Instant,
    Interval,
    Magnitude,
    Number,
    Ratio,
    Slug,
    Text200,
    Text500,
    Text2000,
    Token,
)

Status = Literal[
    "passed",
    "incorrect_shape",
    "incorrect_dtype",
    "incorrect_numerical",
    "compile_error",
    "runtime_error",
    "timeout",
    "resource_exceeded",
    "invalid_reference",
    "policy_violation",
    "suspected_reward_hack",
    "incomplete_evidence",
    "revoked",
]


class Correctness(TypedDict):
    comparator: Token
    maximumAbsoluteError: NotRequired[Magnitude]
    maximumRelativeError: NotRequired[Magnitude]
    matchedRatio: NotRequired[Ratio]


class Latency(TypedDict):
    median: NotRequired[Duration]
    mean: NotRequired[Duration]
    p05: NotRequired[Duration]
    p95: NotRequired[Duration]
    minimum: NotRequired[Duration]
    maximum: NotRequired[Duration]
    mad: NotRequired[Duration]
    confidence95: NotRequired[Interval]


class Timing(TypedDict):
    primaryStatistic: Token
    samples: NotRequired[Count]
    latencyNs: Latency
    rawSamples: NotRequired[ArtifactRef]


class Figure(TypedDict):
    metric: Token
    unit: Token
    statistic: Token
    value: Number
    sampleCount: NotRequired[Count]


class SourceNative(TypedDict):
    source: Slug
    benchmark: NotRequired[Text200]
    externalId: NotRequired[Text500]
    metrics: NotRequired[dict[Token, Number]]


class HarnessRevision(TypedDict):
    repository: Text2000
    commit: Commit


class RawEvidence(TypedDict):
    logs: NotRequired[ArtifactRef]
    rawSamples: NotRequired[ArtifactRef]
    harness: NotRequired[HarnessRevision]


class BenchmarkRun(TypedDict):
    implementationDigest: Digest
    workloadDigest: Digest
    protocolDigest: Digest
    environmentDigest: Digest
    status: Status
    correctness: NotRequired[Correctness]
    timing: NotRequired[Timing]
    measurements: NotRequired[list[Figure]]
    sourceNative: NotRequired[SourceNative]
    evidence: NotRequired[RawEvidence]
    observedAt: Instant
