"""The sources that the index knows, with the terms that their records keep."""

from dataclasses import dataclass

DIRECT = "direct"
COMMUNITY = "community"
EXAMPLES = "examples"
RERUNS = "reruns"
KERNELBENCH = "kernelbench"
GPU_MODE = "gpumode-kernelbot"
FLASHINFER = "flashinfer-bench"
# A file's format does not say whose results it holds, so these claim no data set's name or licence.
KERNELBENCH_LOCAL = "kernelbench-local"
KERNELBENCH_EVAL = "kernelbench-eval"
FLASHINFER_TRACE = "flashinfer-trace"
SOL_TRACE = "sol-execbench-trace"
LIGER_CSV = "liger-csv"
NVBENCH = "nvbench"
TRITON_REPORT = "triton-perf-report"

# How the slug of a submitter's own project starts.
MEMBER_PREFIX = "member-"


@dataclass(frozen=True, slots=True)
class KnownSource:
    name: str
    url: str = ""
    license: str = ""
    attribution: str = ""
    # A group that holds a run of an imported source is source-native.
    imported: bool = True
    # Reruns of its code need no moderator. This is the initial setting; admins can change it.
    trusted: bool = False
    # It names a file format and not a publisher, so anyone may submit runs that name it.
    open_to_submissions: bool = False


KNOWN_SOURCES = {
    KERNELBENCH: KnownSource(
        "KernelBench baseline timings",
        "https://github.com/ScalingIntelligence/KernelBench",
        "MIT",
        "KernelBench (ScalingIntelligence/KernelBench)",
        trusted=True,
    ),
    "sol-execbench": KnownSource(
        "NVIDIA SOL-ExecBench",
        "https://research.nvidia.com/benchmarks/sol-execbench",
        attribution="Leaderboard facts from NVIDIA SOL-ExecBench",
    ),
    GPU_MODE: KnownSource(
        "GPU MODE KernelBot",
        "https://huggingface.co/datasets/GPUMODE/kernelbot-data",
        "June 9 Researcher Reciprocity License v1.0",
        "GPU Mode and the KernelBot dataset",
    ),
    FLASHINFER: KnownSource(
        "FlashInfer-Bench",
        "https://huggingface.co/datasets/flashinfer-ai/flashinfer-trace",
        "Apache-2.0",
        "FlashInfer-Bench (flashinfer-ai/flashinfer-trace)",
    ),
    KERNELBENCH_LOCAL: KnownSource("Imported baseline timings (KernelBench format)"),
    KERNELBENCH_EVAL: KnownSource("Imported evaluation runs (KernelBench format)", open_to_submissions=True),
    FLASHINFER_TRACE: KnownSource("Imported traces (FlashInfer-Bench format)", open_to_submissions=True),
    SOL_TRACE: KnownSource("Imported traces (SOL-ExecBench format)", open_to_submissions=True),
    LIGER_CSV: KnownSource("Imported results (Liger-Kernel format)", open_to_submissions=True),
    NVBENCH: KnownSource("Imported results (NVBench format)", open_to_submissions=True),
    TRITON_REPORT: KnownSource("Imported results (Triton perf_report format)", open_to_submissions=True),
    DIRECT: KnownSource("Published by this index", imported=False),
    COMMUNITY: KnownSource("Community submissions", imported=False),
    EXAMPLES: KnownSource("KernelIndex examples", imported=False, trusted=True),
    RERUNS: KnownSource("KernelIndex controlled reruns", imported=False),
}


def known_source(slug: str, name: str = "", url: str = "", license: str = "", attribution: str = "") -> KnownSource:
    """The table's entry. A source that the table lacks gets the terms that its export stated, and is not trusted."""
    return KNOWN_SOURCES.get(slug) or KnownSource(name or slug, url, license, attribution)
