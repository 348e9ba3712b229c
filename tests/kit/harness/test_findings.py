import pytest

from kernelindex_kit.harness.findings import is_trouble, summary


@pytest.mark.parametrize(
    "message",
    [
        "CUDA out of memory. Tried to allocate 6.00 GiB",
        "CUDA driver version is insufficient for CUDA runtime version",
        "CUDA driver initialization failed, you might not have a CUDA gpu.",
        "CUDA error: uncorrectable ECC error encountered",
        "Found no NVIDIA driver on your system. Please check that you have an NVIDIA GPU",
        "The NVIDIA driver on your system is too old (found version 12020).",
        "Error building extension 'k': /bin/sh: 1: /usr/local/cuda/bin/nvcc: not found",
        "Error building extension 'k': main.cpp:1:10: fatal error: Python.h: No such file or directory",
        "Error building extension 'k': nvcc fatal   : Unsupported gpu architecture 'compute_100'",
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
        "Error building extension 'k': cuda.cu(4): error: identifier \"blockId\" is undefined",
    ],
)
def test_a_fault_of_the_kernel_is_not(message):
    assert not is_trouble(RuntimeError(message))


def test_tritons_words_for_a_missing_gpu_are_put_plainly():
    error = RuntimeError("0 active drivers ([]). There should only be one.")
    assert (is_trouble(error), summary(error)) == (True, "Triton needs a GPU, and found none.")


def test_what_a_compiler_lacks_is_not_lost_behind_its_commands():
    error = RuntimeError(
        f"Error building extension 'k': c++ {'-isystem /usr/include ' * 100}\nld: cannot find -lcudart"
    )
    assert summary(error) == "Its compilers lack something: cannot find -lcudart"
