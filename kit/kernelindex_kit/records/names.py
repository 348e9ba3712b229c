"""Other tools' names, spelt as manifests need them."""

import re
from collections.abc import Iterable

from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.kinds.envelope import Metadata

_DTYPES = {
    "float64": "fp64",
    "double": "fp64",
    "float32": "fp32",
    "float": "fp32",
    "float16": "fp16",
    "half": "fp16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8_e4m3",
    "float8_e4m3fnuz": "fp8_e4m3fnuz",
    "float8_e5m2": "fp8_e5m2",
    "float4_e2m1": "fp4",
    "long": "int64",
    "int": "int32",
    "short": "int16",
}


def slug(text: str, length: int = 100) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:length] or "unnamed"


def token(text: str) -> str:
    spelt = re.sub(r"[^a-z0-9_]+", "_", text.lower()).strip("_")[:150]
    return spelt if spelt[:1].isalpha() else f"x_{spelt}".rstrip("_")


def tokens(names: Iterable[str]) -> dict[str, str]:
    """A token for each name. Names that differ only in case or punctuation, such as `N` and `n`, stay apart."""
    given: dict[str, str] = {}
    for name in names:
        spelt = token(name)
        given[f"{spelt}_{len(given) + 1}" if spelt in given else spelt] = name
    return {name: spelt for spelt, name in given.items()}


def dtype(name: str) -> str:
    spelt = token(name.removeprefix("torch."))
    return _DTYPES.get(spelt, spelt)


def fingerprint(value: object) -> int:
    """A number that stands for a value where a manifest has room only for numbers."""
    return int(json_digest(value)[-12:], 16)


def titled(title: str, name: str = "") -> Metadata:
    return {"name": slug(name or title, 200), "title": title[:200]}
