"""What is computed."""

from typing import Annotated, Literal, NotRequired, TypedDict

from pydantic import Field, StringConstraints

from kernelindex_kit.records.kinds.envelope import ArtifactRef
from kernelindex_kit.records.values import (
    Integer,
    Size,
    Slug,
    Text2000,
    Token,
)


class Axis(TypedDict):
    role: Literal["variable", "constant", "derived"]
    type: Literal["integer"]
    value: NotRequired[Integer]
    minimum: NotRequired[Integer]
    maximum: NotRequired[Integer]
    expression: NotRequired[Annotated[str, StringConstraints(max_length=200, pattern=r"^[a-z0-9_+\-*%/() ]+$")]]


class TensorType(TypedDict):
    shape: Annotated[list[Size | Token], Field(min_length=1)]
    dtype: Token
    layout: NotRequired[Literal["row_major", "col_major", "contiguous", "strided"]]


class ScalarType(TypedDict):
    dtype: Token


class Argument(TypedDict):
    name: Token
    tensor: NotRequired[TensorType]
    scalar: NotRequired[ScalarType]


class Semantics(TypedDict):
    expression: NotRequired[Text2000]
    mutation: Literal["none", "in_place", "destination"]
    determinism: Literal["deterministic", "nondeterministic", "unspecified"]


class ReferenceCode(TypedDict):
    language: Token
    artifact: NotRequired[ArtifactRef]


class OperationSpec(TypedDict):
    family: Slug
    axes: dict[Token, Axis]
    inputs: Annotated[list[Argument], Field(min_length=1)]
    outputs: Annotated[list[Argument], Field(min_length=1)]
    semantics: Semantics
    reference: NotRequired[ReferenceCode]
