"""Who makes an implementation."""

from typing import Literal, NotRequired, TypedDict

from kernelindex_kit.records.values import (
    Text200,
    Text2000,
    Token,
)


class Host(TypedDict):
    kind: Literal["github", "huggingface", "gitlab", "other"]
    id: Text200


class Package(TypedDict):
    ecosystem: Token
    name: Text200


class SoftwareProject(TypedDict):
    name: Text200
    kind: NotRequired[Literal["library", "individual", "vendor"]]
    repository: NotRequired[Text2000]
    homepage: NotRequired[Text2000]
    host: NotRequired[Host]
    packages: NotRequired[list[Package]]
