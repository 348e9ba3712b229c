"""The driver calls, without a GPU: they go to a stand-in that is compiled against the real cuda.h."""

import ctypes
import mmap
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

import psutil
import pytest

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.devices import cuda_driver
from kernelindex_kit.harness.flags import READY, STARTED, JudgesFlags
from tests.kit.harness.measuring import FIXTURES

# The only device that the stand-in has.
DEVICE = 3


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    (header,) = (file.locate() for file in metadata.files("nvidia-cuda-runtime") if file.name == "cuda.h")
    path = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    subprocess.run(
        ["gcc", "-shared", "-fPIC", "-I", header.parent, FIXTURES / "stand_in_libcuda.c", "-o", path], check=True
    )
    return ctypes.CDLL(str(path))


@pytest.fixture(autouse=True)
def _use_the_stand_in(library, monkeypatch):
    monkeypatch.setattr(cuda_driver, "_driver", lambda: library)


def last_byte(mapping):
    interface = mapping.__cuda_array_interface__
    return ctypes.c_uint8.from_address(interface["data"][0] + interface["shape"][0] - 1)


def test_two_mappings_of_over_four_gibibytes_show_the_same_memory_and_leave_nothing_open():
    open_before = psutil.Process().num_fds()
    descriptor, size = cuda_driver.allocate(DEVICE, (5 << 30) + 1)
    judges = cuda_driver.Mapping(DEVICE, descriptor, size)
    candidates = cuda_driver.Mapping(DEVICE, descriptor, size)
    os.close(descriptor)
    last_byte(judges).value = 57
    assert size == (5 << 30) + (2 << 20)
    assert last_byte(candidates).value == 57
    assert psutil.Process().num_fds() == open_before


def test_a_refusal_names_the_call_and_its_cause():
    with pytest.raises(RunnerTrouble, match=r"refused cuMemGetAllocationGranularity: invalid argument \(1\)"):
        cuda_driver.allocate(DEVICE + 1, 1)


def test_the_timed_stream_waits_for_the_whole_context(library):
    cuda_driver.StreamJoin(0x7F0000003000)()
    assert ctypes.c_void_p.in_dll(library, "waiting_stream").value == 0x7F0000003000


def test_a_driver_that_cannot_join_streams_is_refused(monkeypatch):
    monkeypatch.setattr(cuda_driver, "_driver", object)
    with pytest.raises(RunnerTrouble, match="version 555"):
        cuda_driver.StreamJoin(0)


def test_a_stream_posts_and_awaits_the_flags_that_the_judge_uses(library):
    memory = mmap.mmap(-1, mmap.PAGESIZE)
    mapping = cuda_driver.HostMapping(memory)
    streams_flags = cuda_driver.StreamFlags(0x7F0000003000, mapping)
    channel, other_end = socket.socketpair()
    with channel, other_end, ThreadPoolExecutor() as stream:
        judges_flags = JudgesFlags(memory, None, channel)
        streams_flags.post(READY)
        judges_flags.wait(READY)
        waiting = stream.submit(streams_flags.wait, STARTED)
        with pytest.raises(TimeoutError):
            waiting.result(0.05)
        judges_flags.post(STARTED)
        waiting.result(10)

    registered = ctypes.c_void_p.in_dll(library, "registered")
    assert registered.value
    del mapping
    assert not registered.value
