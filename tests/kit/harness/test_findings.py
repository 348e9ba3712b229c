import pytest

from kernelindex_kit.harness.findings import is_trouble, summary


@pytest.mark.parametrize(
    "message",
    [
        "CUDA out of memory. Tried to allocate 6.00 GiB",
        "CUDA driver version is insufficient for CUDA runtime version",
        "CUDA driver initialization failed, you might not have a CUDA gpu.",
        "CUDA error: uncorrectable ECC error encountered",
    ],
)
def test_a_fault_of_the_machine_is_the_runners_trouble(message):
    assert is_trouble(RuntimeError(message))


@pytest.mark.parametrize(
    "message",
    [
        "CUDA driver error: invalid argument",
        "CUDA driver error: an illegal memory access was encountered",
        "CUDA error: device-side assert triggered",
    ],
)
def test_a_fault_of_the_kernel_is_not(message):
    assert not is_trouble(RuntimeError(message))


def test_tritons_words_for_a_missing_gpu_are_put_plainly():
    error = RuntimeError("0 active drivers ([]). There should only be one.")
    assert (is_trouble(error), summary(error)) == (True, "Triton needs a GPU, and found none.")
