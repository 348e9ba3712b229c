"""What the title of a column in a Triton report says: a provider, a size, a metric or a unit."""

import re
from dataclasses import dataclass
from functools import cached_property

from kernelindex_kit.importers.units import METRIC_WORDS, checked_unit, unit_named, words_of

# What pandas calls its row numbers, when it writes them and when it has read them back.
ROW_NUMBERS = ("", "Unnamed: 0")

_LABELLED = re.compile(r"(?P<line>.{1,200}?) \((?P<label>[^()]*(?:\((?P<inner>[^()]+)\))?)\)")
_SIZE = re.compile(
    r"[a-z]|[bdhkmnqst]{2}|[nd]_.*|.*(size|len|dim|head|batch|token|ctx|num|rows|cols|rank|expert|top_?k).*"
)
_PROVIDER = re.compile(
    r"triton|torch|liger|hugging|blas|cudnn|cuda|cutlass|flash|apex|xformers|sdpa|tilelang|aiter|vllm|jax|numpy"
    r"|naive|native|baseline|eager|compile|fused|custom|optimi[sz]ed|reference|deepgemm|sglang|inductor|helion|gluon"
    r"|marlin|onnx|tensorrt|cupy|numba|unsloth|\b(hf|ref|ours|theirs|mine|sgl|jit|aot|cute|fla|fa\d|v\d|cpu)\b"
)
_PASSES = {
    **dict.fromkeys(["fwd", "fw", "forward"], ("forward",)),
    **dict.fromkeys(["bwd", "backward", "backwards"], ("backward",)),
    "fwdbwd": ("forward", "backward"),
    "prefill": ("prefill",),
    "decode": ("decode",),
}
# Above whole numbers, these are a sequence length or a block's size, and not a unit.
_SIZES_TOO = {"s", "mb", "kb"}
_OTHER_UNIT = re.compile(r"[(\[](b|ps|min|mins|minutes|h|hours|w|watts|m?j|[mg]hz|[kmgt]?flop|\S{1,20}/s)[)\]]+$")
# With a unit or a metric, these make a title that names no implementation: “Avg kernel time in ms”.
_FILLERS = {"avg", "average", "mean", "median", "total", "peak", "kernel", "gpu", "execution", "run", "wall", "in"}
_FILLERS |= {"effective", "achieved", "usage", "performance", "perf", "speed"}


@dataclass(frozen=True)
class Title:
    """A column's title: the provider's name, which Triton calls a line, and perhaps the y label."""

    text: str

    @cached_property
    def label(self) -> str:
        labelled = _LABELLED.fullmatch(self.text)
        return labelled["label"] if labelled else ""

    @cached_property
    def line(self) -> str:
        """The title without its y label.

        Brackets that say neither a unit nor a metric are part of the name, as in “Triton (fp16)”.
        """
        if _units_in(self.label) or set(words_of(self.label)) & METRIC_WORDS.keys():
            return self.text.removesuffix(f" ({self.label})")
        return self.text.removesuffix(" ()")

    @cached_property
    def revision(self) -> str:
        """The version that its implementation gets. Unlike `line` it is hashed, so its rule must never change."""
        labelled = _LABELLED.fullmatch(self.text)
        if labelled and unit_named(labelled["inner"] or labelled["label"]):
            return labelled["line"].lower()
        return self.text.removesuffix(" ()").lower()

    @cached_property
    def words(self) -> list[str]:
        """Those of the line that are not its unit, its metric or a filler."""
        words = words_of(self.line)
        return [word for word in words if not (word in METRIC_WORDS or word in _FILLERS or _is_unit(word))]

    @cached_property
    def units(self) -> set[str]:
        """One y label can list the units of all the lines: “Time_(ms) (ms / TFLOPS)”."""
        in_line = _units_in(self.line)
        in_label = _units_in(self.label)
        if in_line and in_line <= in_label:
            return in_line
        return in_line | in_label

    @cached_property
    def metrics(self) -> set[str]:
        for part in (self.line, self.label):
            if stated := {METRIC_WORDS[word] for word in words_of(part) if word in METRIC_WORDS}:
                return stated
        return set()

    @property
    def timed_pass(self) -> str:
        """Such as “backward”, or “forward and backward”."""
        passes: set[str] = set()
        for word in words_of(self.text):
            passes.update(_PASSES.get(word, ()))
        return " and ".join(sorted(passes, reverse=True))

    @property
    def is_metric(self) -> bool:
        """Whether it says only what was measured, and not of which implementation."""
        return bool(self.units or self.metrics) and not self.words

    @property
    def is_provider(self) -> bool:
        return bool(_PROVIDER.search(" ".join(self.words)))

    @property
    def is_size(self) -> bool:
        return bool(_SIZE.fullmatch(self.line.lower())) and not self.is_metric

    @property
    def is_plain_size(self) -> bool:
        """Whether it looks like a size, and nothing in it suggests a result."""
        is_measure = self.units or self.metrics or self.is_provider
        return self.text.lower() in _SIZES_TOO or (self.is_size and not is_measure)

    @property
    def ends_in_its_unit(self) -> bool:
        """Whether its unit stands where a unit would. In “Triton (A100 80 GB)” and “ms_deform_attn” it does not."""
        part = self.line if _units_in(self.line) else self.label
        bracketed = re.findall(r"[(\[]([^()\[\]]+)[)\]]", part)
        if unit_named(part) or any(unit_named(text) for text in bracketed):
            return True
        is_quantity = re.search(r"\b\d+ \S+$", part)
        return bool(unit_named(words_of(part)[-1])) and not is_quantity

    @property
    def has_unknown_unit(self) -> bool:
        return not self.units and bool(_OTHER_UNIT.search(self.text.lower()))


def _units_in(text: str) -> set[str]:
    candidates = [text] if _is_unit(text) else words_of(text)
    return {checked_unit(candidate) for candidate in candidates if _is_unit(candidate)}


def _is_unit(word: str) -> bool:
    """“Kernel B” is not in bytes."""
    return word.lower() != "b" and bool(unit_named(word))
