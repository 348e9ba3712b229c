"""What the field calls things."""

import re
from collections.abc import Iterable
from functools import lru_cache

from kernelindex_kit.policy.hardware import CARDS
from runs.search.words import spellings_in, tokens_of, whole_term

_SYNONYMS = """
    gemm, matmul, mm, matrix multiplication, matrix multiply, matrix product, sgemm, hgemm
    gemv, matvec, matrix vector, matrix vector multiplication, matrix vector product
    bmm, batched matmul, batched gemm, batched matrix multiplication
    grouped gemm, group gemm, grouped matmul
    moe, mixture of experts, fused moe
    rope, rotary, rotary embedding, rotary position embedding, rotary positional embedding
    gqa, grouped query attention, group query attention
    mla, multi head latent attention, multi latent attention, latent attention
    mha, multi head attention
    sdpa, scaled dot product attention
    dsa, deepseek sparse attention
    attention, attn
    flash attention, flash attn, fmha
    mlp, ffn, feed forward, multilayer perceptron
    norm, normalization, normalisation, normalize
    rmsnorm, rms normalization, root mean square norm, root mean square normalization
    layernorm, layer normalization, ln
    batchnorm, batch normalization, bn
    groupnorm, group normalization
    instancenorm, instance normalization
    adaln, ada layer norm, adaptive layernorm
    conv, convolution, convolutional
    conv1d, 1d conv, 1d convolution
    conv2d, 2d conv, 2d convolution
    conv3d, 3d conv, 3d convolution
    conv transpose, conv transposed, transposed conv, transposed convolution, deconv, deconvolution
    prefix sum, cumsum, cumulative sum, inclusive scan
    cumprod, cumulative product
    silu, swish
    swiglu, gated mlp silu, mlp silu gating, silu and mul
    gdn, gated deltanet, gated delta rule
    ssm, state space, state space model
    ssu, selective state update
    trimul, triangle multiplication, triangle multiplicative update
    quant, quantization, quantisation, quantize
    add, addition
    mul, multiply, multiplication
    reduce, reduction
    avg, average
    avg pool, average pool
    backward, bwd, backprop, gradient
    forward, fwd
    projection, proj
    embedding, embed
    router, routing
    varlen, variable length, ragged
    top p, nucleus
    grayscale, greyscale
    blockwise, block scale
    cross entropy, xent
    mse, mean squared error
    kl div, kl divergence
    fft, fourier transform
    vit, vision transformer
"""
# A name with the first is also found by the others, but not the other way round.
_KINDS = """
    gqa, attention
    mla, attention, deepseek
    mha, attention
    ragged prefill, flash attention
    scaled dot product attention, flash attention
    gated deltanet, linear attention
    gdn, linear attention
    mamba, ssm
    prefix sum, scan
    rmsnorm, norm
    layernorm, norm
    groupnorm, norm
    fused add, residual
"""
_ARCHITECTURES = {
    "volta": ("sm_70",),
    "turing": ("sm_75",),
    "ampere": ("sm_80", "sm_86"),
    "lovelace": ("sm_89",),
    "hopper": ("sm_90",),
    "blackwell": ("sm_100", "sm_103", "sm_120", "sm_121"),
}
_DTYPE = re.compile(r"(?:mx|nv)?fp[468]|(?:fp|tf|u?int)(?:4|8|16|32|64)|bf16|e[2-5]m[1-3]")
# Words that stand before a number to name its axis, as in `batch size 16`.
AXIS_WORDS = {
    "batch": r"batch(?:[ _]?size)?|bs",
    "hidden": r"hidden(?:[ _]?(?:size|dim))?",
    "seq": r"seq(?:uence)?(?:[ _]?len(?:gth)?)?",
    "headdim": r"head[ _]?(?:dim|size)",
    "page": r"page(?:[ _]?size)?",
    "vocab": r"vocab(?:[ _]?size)?",
}
# How people say what the records put otherwise.
REWRITES = {
    r"\btorch[. _]compiled?\b": "inductor",
    r"\b(?:aten::|(?:torch|nn|functional|f)\.(?=[a-z]))": "",
    r"\b(?:fa|flash[ _-]?att(?:entio)?n[ _-]?v?)[234]\b": "flash attention",
    r"\b1x1\b(?!x)": "pointwise",
    r"\b(sm_?[0-9]+)[af]\b": r"\1",
    r"\blevel ?(?=[0-9]\b)": "l",
    r"\b(?:model|op|operation|family):": "",
}
# Manifests call most GPU code "python", so these are also recognised wherever an implementation's manifest has them.
TOOLKITS = ("triton", "cutlass", "cublas", "cudnn", "tilelang", "helion", "gluon", "inductor")


def _table(text: str) -> list[list[str]]:
    return [[whole_term(name) for name in line.split(",")] for line in text.strip().splitlines()]


_SAME = {term: line for line in _table(_SYNONYMS) for term in line}
_BROADER = {first: others for first, *others in _table(_KINDS)}
SPELLINGS = frozenset(TOOLKITS).union(*map(spellings_in, re.split(r"[,\n]", _SYNONYMS + _KINDS)))


def synonyms(terms: Iterable[str]) -> set[str]:
    return {other for term in terms if term in _SAME for other in _SAME[term]}


def broader(terms: Iterable[str]) -> set[str]:
    found = {other for term in terms if term in _BROADER for other in _BROADER[term]}
    return found | synonyms(found)


def dtype_named(token: str) -> str:
    """Empty for a token that is no dtype."""
    spelt = {"half": "fp16", "bfloat16": "bf16"}.get(token) or token.replace("float", "fp")
    spelt = re.sub(r"^f(?=16|32|64)", "fp", spelt)
    spelt = re.sub(r"(?<=m\d)fn(uz)?$", "", spelt)
    return spelt if _DTYPE.fullmatch(spelt) else ""


@lru_cache(maxsize=2048)
def dtypes_in(text: str) -> frozenset[str]:
    """`nvfp4` is also an fp4, and `fp8_e4m3` both an fp8 and an e4m3."""
    named = set(map(dtype_named, tokens_of(text))) - {""}
    return frozenset(named | {dtype.removeprefix("mx").removeprefix("nv") for dtype in named})


@lru_cache(maxsize=1024)
def gpu_terms(name: str, vendor: str, architecture: str) -> frozenset[str]:
    """`NVIDIA H100 PCIe` answers to H100, H100 PCIe, NVIDIA, sm_90 and Hopper."""
    families = [family for family, members in _ARCHITECTURES.items() if architecture in members]
    names = [name, vendor, *families]
    if architecture != "unknown":
        names.append(architecture)
    if vendor != "cpu":
        names += _model_names(tokens_of(name))
    return frozenset(map(whole_term, names)) - {""}


def _model_names(words: list[str]) -> list[str]:
    """The model is the first word with a digit. People leave out any words before it, and add one from after it."""
    model_at = next((at for at, word in enumerate(words) if re.search(r"\d", word)), len(words))
    forms = [form.replace("hbm3", "sxm") for form in words[model_at + 1 :]]
    if any(word.startswith("sxm") for word in words):
        forms.append("sxm")
    names = []
    for start in range(model_at + 1):
        model = " ".join(words[start : model_at + 1])
        # A bare number is a size, unless it is a GeForce's, such as 4090.
        if model.isdigit() and not re.fullmatch(r"\d0[6-9]0", model):
            continue
        names += [model, model.removesuffix("x"), " ".join(words[start:])]
        names += [f"{model} {form}" for form in forms]
    return names


# So that a card with no runs here is still understood as a GPU.
KNOWN_GPUS = frozenset(term for card in CARDS for term in gpu_terms(card.name, card.vendor, card.architecture))
