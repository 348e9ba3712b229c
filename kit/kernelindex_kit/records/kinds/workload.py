"""The sizes and data that an operation is measured on: one case, or a suite of them."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import Field

from kernelindex_kit.records.kinds.envelope import ArtifactRef
from kernelindex_kit.records.values import (
    Count,
    Digest,
    Integer,
    Magnitude,
    Number,
    Ratio,
    Size,
    Text200,
    Text500,
    Token,
)

SpecialValuePolicy = Literal["reject", "exact_match", "ignore"]


class TensorData(TypedDict):
    generator: Token
    seed: NotRequired[Size]
    parameters: NotRequired[dict[Token, Number]]
    artifact: NotRequired[ArtifactRef]


class Tensor(TypedDict):
    shape: Annotated[list[Size], Field(min_length=1)]
    dtype: Token
    strides: NotRequired[list[Integer]]
    alignmentBytes: NotRequired[Count]
    data: NotRequired[TensorData]


class Scalar(TypedDict):
    dtype: Token
    value: Number


class Tolerance(TypedDict):
    comparator: Token
    maxAbsoluteError: NotRequired[Magnitude]
    maxRelativeError: NotRequired[Magnitude]
    requiredMatchedRatio: NotRequired[Ratio]
    nanPolicy: NotRequired[SpecialValuePolicy]
    infinityPolicy: NotRequired[SpecialValuePolicy]


class WorkloadCase(TypedDict):
    operationSpecDigest: Digest
    axes: dict[Token, Integer]
    tensors: dict[Token, Tensor]
    scalars: NotRequired[dict[Token, Scalar]]
    correctness: Tolerance


class SuiteCase(TypedDict):
    externalId: Text200
    axes: dict[Token, Integer]


class SuiteCorrectness(TypedDict):
    comparator: Token
    description: NotRequired[Text500]


class Aggregation(TypedDict):
    metric: Token
    statistic: Token


class WorkloadSuite(TypedDict):
    operationSpecDigest: Digest
    cases: Annotated[list[SuiteCase], Field(min_length=1)]
    correctness: SuiteCorrectness
    aggregation: Aggregation


WorkloadSpec = WorkloadCase | WorkloadSuite
