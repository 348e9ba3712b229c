"""One revision of the code that computes an operation."""

from typing import Annotated, Literal, NotRequired, TypedDict

from kernelindex_kit.records.values import (
    AS_SET,
    Commit,
    Count,
    Digest,
    Name,
    Text50,
    Text100,
    Text200,
    Text500,
    Text1000,
    Text2000,
    Token,
)


class ProjectRevision(TypedDict):
    repository: NotRequired[Text2000]
    commit: NotRequired[Commit]
    version: NotRequired[Text100]
    treeDigest: NotRequired[Digest]


class OperationRef(TypedDict):
    specDigest: Digest


class EntryPoint(TypedDict):
    language: Token
    path: NotRequired[Text500]
    symbol: NotRequired[Text200]
    interface: NotRequired[Token]


class Support(TypedDict):
    hardwareArchitectures: Annotated[list[Token], AS_SET]
    productsTested: NotRequired[Annotated[list[Text100], AS_SET]]
    axes: NotRequired[Annotated[list[Text200], AS_SET]]
    dtypes: Annotated[list[Token], AS_SET]
    layouts: NotRequired[Annotated[list[Text50], AS_SET]]


class SourceCodeFile(TypedDict):
    contentDigest: Digest
    fileName: NotRequired[Text200]
    sizeBytes: NotRequired[Count]


class Install(TypedDict):
    kind: Literal["git", "pip", "package", "container", "source"]
    repository: NotRequired[Text2000]
    commit: NotRequired[Commit]
    package: NotRequired[Text200]
    version: NotRequired[Text100]
    command: NotRequired[Text1000]


class BuildVariant(TypedDict):
    name: Name
    install: Install
    requirements: NotRequired[dict[Token, Text200]]


class LicenseEvidence(TypedDict):
    path: Text500
    digest: NotRequired[Digest]


class Licensing(TypedDict):
    declared: NotRequired[Text200]
    concluded: NotRequired[Text200]
    evidence: NotRequired[LicenseEvidence]


class ImplementationRevision(TypedDict):
    projectRevision: ProjectRevision
    operation: OperationRef
    callable: EntryPoint
    support: Support
    source: NotRequired[SourceCodeFile]
    buildVariants: NotRequired[list[BuildVariant]]
    licensing: Licensing
