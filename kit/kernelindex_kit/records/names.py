"""Other tools' names, spelt as manifests need them. The spellings are hashed, so none may change."""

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
    """`Fused RoPE (bf16)` gives `fused-rope-bf16`."""
    hyphenated = re.sub(r"[^a-z0-9]+", "-", text.lower())
    return hyphenated.strip("-")[:length] or "unnamed"


def token(text: str) -> str:
    """`Batch Size` gives `batch_size`. A token must start with a letter, so `2D` gives `x_2d`."""
    spelt = re.sub(r"[^a-z0-9_]+", "_", text.lower()).strip("_")[:150]
    if spelt[:1].isalpha():
        return spelt
    return f"x_{spelt}".rstrip("_")


def tokens(names: Iterable[str]) -> dict[str, str]:
    """A token for each name. One whose token is taken gets its position added: `N` and `n` give `n` and `n_2`."""
    names_by_token: dict[str, str] = {}
    for name in names:
        spelt = token(name)
        if spelt in names_by_token:
            spelt = f"{spelt}_{len(names_by_token) + 1}"
        names_by_token[spelt] = name
    return {name: spelt for spelt, name in names_by_token.items()}


def dtype(name: str) -> str:
    """`torch.bfloat16` gives `bf16`."""
    spelt = token(name.removeprefix("torch."))
    return _DTYPES.get(spelt, spelt)


def fingerprint(value: object) -> int:
    """A number that stands for a value where a manifest has room only for numbers."""
    return int(json_digest(value)[-12:], 16)


def titled(title: str, name: str = "") -> Metadata:
    """A manifest's metadata. Its name is made from the title unless one is given."""
    return {"name": slug(name or title, 200), "title": title[:200]}
