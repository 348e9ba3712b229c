"""What every kind shares."""

from typing import NotRequired, TypedDict

from kernelindex_kit.records.values import Digest, Name, Text100, Text200, Text2000, Token


class Author(TypedDict):
    name: NotRequired[Text200]
    github: NotRequired[Text100]


class SourceRef(TypedDict):
    url: Text2000


class Metadata(TypedDict):
    """Editorial, and left out of the digest."""

    name: Name
    title: NotRequired[Text200]
    description: NotRequired[Text2000]
    labels: NotRequired[dict[Token, Text200]]
    authors: NotRequired[list[Author]]
    sourceRefs: NotRequired[list[SourceRef]]


class ArtifactRef(TypedDict):
    uri: Text2000
    digest: Digest
