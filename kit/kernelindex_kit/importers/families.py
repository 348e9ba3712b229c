"""Guessing an operation's family from its name, for files that state none."""

import re

# Each is tried at the start of every word, in this order.
_FAMILIES = {
    "conv": r"conv(?!er)",
    "gemm": r"gemm(?!a)|matmul|bmm|matrix",
    "softmax": r"(log)?softmax",
    "rmsnorm": r"rms_?norm",
    "normalization": r"(batch|instance|group|layer|frobenius|l1|l2)?norm",
    "attention": r"[a-z]*attention|attn",
    "pooling": r"(max|avg|average)?_?pool",
    "loss": r"[a-z]*loss|cross_?entropy",
    "reduction": r"((sum|mean|max|min|product)_)?reduc|argm(ax|in)",
    "scan": r"cumsum|cumprod|scan",
    "rope": r"rope",
    "moe": r"moe",
    "activation": r"[a-z]*elu|[a-z]*glu|silu|swish|softplus|softsign|(hard)?(sigmoid|tanh)",
}

_WORD_START = "(?<![a-z0-9])"
_NAMED_GROUPS = "|".join(f"(?P<{family}>{pattern})" for family, pattern in _FAMILIES.items())
_FAMILY = re.compile(f"{_WORD_START}(?:{_NAMED_GROUPS})")


def family_of(name: str) -> str:
    """The first word that belongs to a family decides: `Conv2d_ReLU` is "conv"."""
    match = _FAMILY.search(name.lower())
    return str(match.lastgroup) if match else "other"
