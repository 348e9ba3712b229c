"""A rerun's speedup, as pages, mail and the terminal give it."""

from kernelindex_kit.policy.figures import significant
from kernelindex_kit.policy.speedup import Speedup


def speedup_in_words(speedup: Speedup, *, is_unconfirmed: bool) -> str:
    value, low, high = map(significant, speedup)
    words = f"{value}× the reference (95% interval {low} to {high})"
    return f"{words}, by the unconfirmed time" if is_unconfirmed else words
