"""How a run was timed and checked."""

from typing import NotRequired, TypedDict

from kernelindex_kit.records.values import (
    Commit,
    Count,
    Duration,
    Positive,
    Size,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)


class Harness(TypedDict):
    name: Text200
    version: NotRequired[Text100]
    repository: NotRequired[Text2000]
    commit: NotRequired[Commit]


class Method(TypedDict):
    timer: Token
    synchronization: NotRequired[Token]
    compileIncluded: NotRequired[bool]
    setupIncluded: NotRequired[bool]
    warmupIterations: NotRequired[Size]
    warmupDuration: NotRequired[Duration]
    measuredIterations: NotRequired[Count]
    samples: NotRequired[Count]
    inputRegeneration: NotRequired[Token]
    outlierPolicy: NotRequired[Text500]
    primaryStatistic: Token


class Check(TypedDict):
    reference: Text500
    comparator: Token


class DevicePolicy(TypedDict):
    clocksLocked: NotRequired[bool]
    powerLimitWatts: NotRequired[Positive]
    persistenceMode: NotRequired[bool]


class Comparability(TypedDict):
    family: Token
    notes: NotRequired[Text1000]


class BenchmarkProtocol(TypedDict):
    harness: Harness
    measurement: Method
    correctness: NotRequired[Check]
    devicePolicy: NotRequired[DevicePolicy]
    comparability: NotRequired[Comparability]
