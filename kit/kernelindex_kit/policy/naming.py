"""Readable names for records, from whatever their sources called them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import cast

from kernelindex_kit.records.conventions import INPUT_FILES, flag_of
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.names import token

_SPELLINGS = {
    word.lower(): word
    for word in """
    GEMM GEMV GQA MLA MHA MLP MoE RoPE RMSNorm RMS LayerNorm SwiGLU GeGLU GELU SiLU ReLU KV QK QKV SSM GDN DSA
    FP4 FP6 FP8 FP16 BF16 NVFP4 MXFP4 MXFP8 VAE FFT
    """.split()  # noqa: SIM905
}
_SEPARATOR = " · "
_SETTING = re.compile(r"(?: · |, )([^=,·]+)=")
_FINGERPRINT = re.compile(r"_[0-9a-f]{10,12}$")


def slug_of(name: str) -> str:
    """Empty for a name with no Latin letter or digit."""
    plain = unicodedata.normalize("NFKD", name).lower()
    return re.sub(r"[^a-z0-9]+", "-", re.sub(r"[\u0300-\u036f]", "", plain)).strip("-")[:150]


def operation_title(title: str) -> str:
    """`078_fused_rope_backward` reads “Fused RoPE backward”. A title that is already words is kept."""
    if " " in title or "_" not in title:
        return title
    words = " ".join(_SPELLINGS.get(word, word) for word in re.sub(r"^\d+_", "", title).split("_")).strip()
    return words[:1].upper() + words[1:] or title


def implementation_title(title: str, operation_names: Iterable[str]) -> str:
    """The title without the part that only repeats the operation's name."""
    repeats = {slug_of(name) for name in operation_names} - {""}
    return _SEPARATOR.join(part for part in title.split(_SEPARATOR) if slug_of(part) not in repeats) or title


def workload_dtypes(workload: WorkloadSpec, operation: OperationSpec) -> list[str]:
    if tensors := cast(WorkloadCase, workload).get("tensors"):
        return sorted({tensor["dtype"] for tensor in tensors.values()} - {"unknown"})
    declared = {given["tensor"]["dtype"] for given in operation["inputs"] if "tensor" in given} - {"unknown"}
    settings = cast(WorkloadCase, workload).get("scalars", {})
    return sorted(declared or {name.removeprefix("dtype_") for name in settings if name.startswith("dtype_")})


def ordered_axes(axes: dict[str, int], operation: OperationSpec) -> list[tuple[str, int]]:
    """Axes in the order of the input shapes, which canonical JSON does not keep."""
    order = [axis for given in operation["inputs"] if "tensor" in given for axis in given["tensor"]["shape"]]
    return sorted(axes.items(), key=lambda item: (order.index(item[0]) if item[0] in order else len(order), item[0]))


def aggregation_label(suite: WorkloadSuite) -> str:
    return f"{suite['aggregation']['statistic']} {suite['aggregation']['metric']}".removeprefix("unspecified ")


def worded_settings(case: WorkloadCase, title: str) -> dict[str, tuple[str, str]]:
    """A name and a value for each scalar that only stands in for text, since a case has room only for numbers.

    The text is in the workload's title, unless that was cut short. The value is then empty.
    """
    parts = _SETTING.split(title)
    listed = {flag_of(token(name), value): (name, value) for name, value in zip(parts[1::2], parts[2::2], strict=True)}
    worded = {}
    for name, scalar in case.get("scalars", {}).items():
        if name == INPUT_FILES:
            worded[name] = ("inputs", f"recorded files (our label {int(scalar['value']):012x})")
        elif name in listed:
            worded[name] = listed[name]
        elif scalar["dtype"] == "bool" and scalar["value"] and _FINGERPRINT.search(name):
            worded[name] = (_FINGERPRINT.sub("", name), "")
    return worded


def workload_summary(workload: WorkloadSpec, operation: OperationSpec, title: str = "") -> str:
    if "cases" in workload:
        suite = cast(WorkloadSuite, workload)
        count = len(suite["cases"])
        return f"suite of {count} {'case' if count == 1 else 'cases'} · {aggregation_label(suite)}"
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
