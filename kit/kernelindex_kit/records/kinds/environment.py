"""The hardware and software that a run was measured on."""

from typing import NotRequired, TypedDict

from kernelindex_kit.records.values import (
    Count,
    Digest,
    Positive,
    Text100,
    Text200,
    Text500,
    Token,
)


class Hardware(TypedDict):
    vendor: Token
    product: Text200
    architecture: Token
    formFactor: NotRequired[Text100]
    memoryBytes: NotRequired[Count]
    count: NotRequired[Count]
    interconnect: NotRequired[Text200]


class Framework(TypedDict):
    name: Token
    version: Text100


class Software(TypedDict):
    operatingSystem: NotRequired[Text200]
    kernel: NotRequired[Text200]
    driver: NotRequired[Text100]
    cudaToolkit: NotRequired[Text100]
    compiler: NotRequired[Text200]
    framework: NotRequired[Framework]
    libraries: NotRequired[dict[Token, Text100]]


class Settings(TypedDict):
    clocksLocked: NotRequired[bool]
    powerLimitWatts: NotRequired[Positive]
    persistenceMode: NotRequired[bool]
    eccEnabled: NotRequired[bool]
    environmentVariables: NotRequired[dict[Text200, Text500]]


class ExecutionEnvironment(TypedDict):
    hardware: Hardware
    software: Software
    settings: NotRequired[Settings]
    imageDigest: NotRequired[Digest]
