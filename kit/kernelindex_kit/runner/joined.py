"""What a machine remembers of joining an index: the address, and its owner's options. It lies beside the key."""

import argparse
from pathlib import Path
from typing import Annotated, Any, TypedDict

import orjson
from pydantic import Field, StringConstraints, TypeAdapter, with_config

from kernelindex_kit.records.files import write_whole
from kernelindex_kit.records.job import read_file
from kernelindex_kit.records.validation import STRICT, validate

_Positive = Annotated[float, Field(gt=0)]


@with_config(STRICT)
class Joined(TypedDict):
    """Each field is the option of that name."""

    index: str
    ca_file: str | None
    device: Annotated[str, StringConstraints(pattern=r"^(auto|cpu|cuda(:[0-9]+)?)$")]
    threads: Annotated[int, Field(gt=0)] | None
    timeout: _Positive
    memory: _Positive | None
    when_idle: bool | None
    idle_seconds: _Positive
    allow_no_sandbox: bool | None


_JOINED = TypeAdapter(Joined)


def joined_file(key: Path) -> Path:
    return key.with_name(f"{key.name}.json")


def load_joined(key: Path) -> Joined | None:
    file = joined_file(key)
    return read_file(file, lambda document: validate(_JOINED, document)) if file.exists() else None


def remember(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in Joined.__annotations__}
    text = orjson.dumps(options, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode()
    write_whole(joined_file(args.key), text, private=True)


def recall(args: argparse.Namespace) -> bool:
    """Fills in the options that the command line left at their defaults. False if this key has not joined."""
    joined: Any = load_joined(args.key)
    for name, value in (joined or {}).items():
        if getattr(args, name, None) == args.default_of(name):
            setattr(args, name, value)
    return bool(joined)
