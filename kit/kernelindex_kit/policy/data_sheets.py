"""What each card can do at most, as its data sheet states it, and where each figure was read."""

from typing import NamedTuple

_BOOK = (
    "Stas Bekman, Machine Learning Engineering",
    "https://github.com/stas00/ml-engineering/blob/b9e29720eebd4aa946fa9678975385efbc90a777/compute/accelerator/README.md",
)

_B200 = ("Glenn Lockwood, B200", "https://glennklockwood.com/garden/processors/B200")

_TUNING = ("NVIDIA, Blackwell Tuning Guide", "https://docs.nvidia.com/cuda/blackwell-tuning-guide/")

_MI355X = (
    "Tom's Hardware, AMD's Instinct MI355X",
    "https://www.tomshardware.com/pc-components/gpus/amds-instinct-mi355x-accelerator-will-consume-1-400-watts",
)

_ROCM = ("AMD, GPU specifications", "https://rocm.docs.amd.com/en/7.13.0-preview/reference/gpu-specs.html")


class Sheet(NamedTuple):
    """One card's data-sheet peaks: GB/s, MiB of L2 and L3 cache, and dense TFLOP/s. Zero is unknown."""

    bandwidth: int
    cache: int
    fp32: float
    tf32: float
    fp16: float
    fp8: float
    sources: tuple[tuple[str, str], ...] = (_BOOK,)

    @property
    def peaks(self) -> dict[str, float]:
        known = {"fp32": self.fp32, "tf32": self.tf32, "fp16": self.fp16, "fp8": self.fp8}
        return {dtype: peak for dtype, peak in known.items() if peak}


SHEETS = {
    "nvidia-gb200": Sheet(8000, 126, 80, 1250, 2500, 5000, (_BOOK, _B200, _TUNING)),
    "nvidia-b200": Sheet(8000, 126, 80, 1125, 2250, 4500, (_BOOK, _TUNING)),
    "nvidia-h200": Sheet(4800, 50, 67, 494.5, 989, 1979),
    "nvidia-h100-80gb-hbm3": Sheet(3350, 50, 67, 494.5, 989, 1979),
    "nvidia-h100-pcie": Sheet(2000, 50, 51, 378, 756, 1513),
    "nvidia-a100-sxm4-80gb": Sheet(2000, 40, 19.5, 156, 312, 0),
    "nvidia-a100-pcie-80gb": Sheet(1940, 40, 19.5, 156, 312, 0),
    "amd-instinct-mi300x": Sheet(5300, 288, 163.4, 653.7, 1300, 2600),
    "amd-instinct-mi325x": Sheet(6000, 288, 163.4, 653.7, 1300, 2600),
    "amd-instinct-mi350x": Sheet(8000, 288, 0, 0, 2300, 4600, (_BOOK, _ROCM)),
    # The same chip at 2,400 MHz, against 2,200.
    "amd-instinct-mi355x": Sheet(8000, 288, 0, 0, 2500, 5000, (_MI355X, _ROCM)),
}
