"""Readable names for records, from whatever their sources called them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import cast

from kernelindex_kit.records.conventions import INPUT_FILES, flag_of
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.names import token

_ABBREVIATIONS = """
    GEMM GEMV GQA MLA MHA MLP MoE RoPE RMSNorm RMS LayerNorm SwiGLU GeGLU GELU SiLU ReLU KV QK QKV SSM GDN DSA
    FP4 FP6 FP8 FP16 BF16 NVFP4 MXFP4 MXFP8 VAE FFT
"""
_SPELLINGS = {word.lower(): word for word in _ABBREVIATIONS.split()}
_SEPARATOR = " · "
# A workload's title lists its settings: “softmax · N=1024, layout=nhwc”.
_SETTING = re.compile(r"(?: · |, )([^=,·]+)=")
_FINGERPRINT = re.compile(r"_[0-9a-f]{10,12}$")


def slug_of(name: str) -> str:
    """Empty for a name with no Latin letter or digit."""
    decomposed = unicodedata.normalize("NFKD", name).lower()
    without_accents = re.sub(r"[\u0300-\u036f]", "", decomposed)
    hyphenated = re.sub(r"[^a-z0-9]+", "-", without_accents)
    return hyphenated.strip("-")[:150]


def operation_title(title: str) -> str:
    """`078_fused_rope_backward` reads “Fused RoPE backward”. A title that is already words is kept."""
    if " " in title or "_" not in title:
        return title
    words = re.sub(r"^\d+_", "", title).split("_")
    phrase = " ".join(_SPELLINGS.get(word, word) for word in words).strip()
    if not phrase:
        return title
    return phrase[0].upper() + phrase[1:]


def implementation_title(title: str, operation_names: Iterable[str]) -> str:
    """The title without the part that only repeats the operation's name."""
    repeats = {slug_of(name) for name in operation_names} - {""}
    kept = [part for part in title.split(_SEPARATOR) if slug_of(part) not in repeats]
    return _SEPARATOR.join(kept) or title


def workload_dtypes(workload: WorkloadSpec, operation: OperationSpec) -> list[str]:
    """Those of its tensors; failing that, those of the operation's inputs; failing that, its `dtype` setting."""
    case = cast(WorkloadCase, workload)
    if tensors := case.get("tensors"):
        return sorted({tensor["dtype"] for tensor in tensors.values()} - {"unknown"})
    declared = {given["tensor"]["dtype"] for given in operation["inputs"] if "tensor" in given} - {"unknown"}
    if declared:
        return sorted(declared)
    return sorted(name.removeprefix("dtype_") for name in case.get("scalars", {}) if name.startswith("dtype_"))


def ordered_axes(axes: dict[str, int], operation: OperationSpec) -> list[tuple[str, int]]:
    """Axes in the order of the input shapes, which canonical JSON does not keep. Others follow, by name."""
    in_shapes: list[int | str] = []
    for given in operation["inputs"]:
        if "tensor" in given:
            in_shapes += given["tensor"]["shape"]

    def place(name: str) -> tuple[int, str]:
        position = in_shapes.index(name) if name in in_shapes else len(in_shapes)
        return position, name

    return [(name, axes[name]) for name in sorted(axes, key=place)]


def aggregation_label(suite: WorkloadSuite) -> str:
    return f"{suite['aggregation']['statistic']} {suite['aggregation']['metric']}".removeprefix("unspecified ")


def worded_settings(case: WorkloadCase, title: str) -> dict[str, tuple[str, str]]:
    """The setting's name and text, for each scalar that stands in for text, since a case has room only for numbers.

    The text is read from the workload's title. It is empty where the title was cut short.
    """
    in_title = _settings_in_title(title)
    worded = {}
    for name, scalar in case.get("scalars", {}).items():
        if name == INPUT_FILES:
            worded[name] = ("inputs", f"recorded files (our label {int(scalar['value']):012x})")
        elif name in in_title:
            worded[name] = in_title[name]
        elif scalar["dtype"] == "bool" and scalar["value"] and _FINGERPRINT.search(name):
            worded[name] = (_FINGERPRINT.sub("", name), "")
    return worded


def _settings_in_title(title: str) -> dict[str, tuple[str, str]]:
    """Each setting's name and text, by the scalar that would stand in for it."""
    _operation, *names_and_texts = _SETTING.split(title)
    settings = zip(names_and_texts[::2], names_and_texts[1::2], strict=True)
    return {flag_of(token(name), text): (name, text) for name, text in settings}


def workload_summary(workload: WorkloadSpec, operation: OperationSpec, title: str = "") -> str:
    if "cases" in workload:
        suite = cast(WorkloadSuite, workload)
        count = len(suite["cases"])
        noun = "case" if count == 1 else "cases"
        return f"suite of {count} {noun} · {aggregation_label(suite)}"
    sizes = [f"{name} = {value}" for name, value in ordered_axes(workload["axes"], operation)]
    if not workload["tensors"]:
        # Such a case comes from a table of results, where its settings are all that tell it from its neighbours.
        sizes += _settings(workload, title)
    return _SEPARATOR.join([*sizes, *workload_dtypes(workload, operation)]) or "sizes not stated"


def _settings(case: WorkloadCase, title: str) -> Iterator[str]:
    worded = worded_settings(case, title)
    for name, scalar in sorted(case.get("scalars", {}).items()):
        if name.startswith("dtype_"):
            continue
        if name in worded:
            yield " = ".join(filter(None, worded[name]))
        elif scalar["dtype"] == "bool" and scalar["value"]:
            yield name
        else:
            yield f"{name} = {scalar['value']:.10g}"
