"""Both sides of the handshake in one process, the candidate's on a thread."""

import mmap
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import torch

from kernelindex_kit.harness.devices import Cpu
from kernelindex_kit.harness.examiner import Examiner
from kernelindex_kit.harness.flags import Interrupted
from kernelindex_kit.harness.handshake import kind_of, mailbox_bytes
from kernelindex_kit.harness.linux import memory_file
from kernelindex_kit.harness.swift_witness import SwiftWitness
from kernelindex_kit.harness.witness import Witness

OUTPUTS = {
    "contiguous": lambda: torch.randn(300, 70),
    "transposed": lambda: torch.randn(300, 70).T,
    "sliced": lambda: torch.randn(300, 70)[:, -1],
    "one number": lambda: torch.randn(()),
    "few numbers": lambda: torch.randn(31, dtype=torch.float64),
    "bf16": lambda: torch.randn(5000).bfloat16(),
    "fp8": lambda: torch.randn(5000).to(torch.float8_e4m3fn),
    "booleans": lambda: torch.rand(5000) < 0.5,
}


def examined(outputs, *, like=None, rings=True, swift=False, candidate=None):
    """The judge's testimony, and the late places as the candidate's call saw them."""
    kinds = [kind_of(output) for output in like or outputs]
    late_places = torch.zeros(3, dtype=torch.uint8)
    with ExitStack() as stack:
        channel, their_channel, bell, their_bell = map(stack.enter_context, socket.socketpair() + socket.socketpair())
        descriptor = memory_file(mailbox_bytes(kinds))
        stack.callback(os.close, descriptor)
        examiner = Examiner(descriptor, kinds, bell if rings else None, channel)
        memory = mmap.mmap(descriptor, mailbox_bytes(kinds))
        witness = Witness(Cpu("warm"), memory, kinds, their_bell if rings else None, late_places)

        def honest(witness):
            if swift:
                swift_witness = SwiftWitness(memory, kinds[0], late_places)
                swift_witness.time(lambda: outputs[0], None, lambda result: witness.testify(lambda: [result]))
            else:
                witness.begin()
                witness.testify(lambda: outputs)

        def take_part():
            with their_channel:
                (candidate or honest)(witness)

        thread = stack.enter_context(ThreadPoolExecutor())
        return examiner.examine(b"abc", lambda: thread.submit(take_part)), bytes(late_places)


@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_testimony_fits_the_outputs_that_it_was_given_for_and_no_others(kind):
    outputs = [torch.empty(0), OUTPUTS[kind]()]
    testimony, _ = examined(outputs)
    assert testimony.fits([output.contiguous() for output in outputs])
    assert not testimony.fits([torch.empty(0), OUTPUTS[kind]()])


@pytest.mark.parametrize("kind", OUTPUTS)
def test_the_swift_witness_gives_the_same_testimony(kind):
    output = OUTPUTS[kind]()
    testimony, late_values = examined([output], rings=False, swift=True)
    assert late_values == b"abc"
    assert testimony.fits([output.contiguous()])
    assert not testimony.fits([OUTPUTS[kind]()])


@pytest.mark.parametrize("rings", [True, False])
def test_the_held_back_values_come_with_the_start_of_the_clock(rings):
    _, late_values = examined([torch.randn(4)], rings=rings)
    assert late_values == b"abc"


def test_an_output_whose_size_depends_on_the_data_is_probed_too():
    output = torch.randn(40)
    testimony, _ = examined([output], like=[torch.randn(7000)])
    assert testimony.fits([output])
    assert not testimony.fits([output + 1])


@pytest.mark.parametrize("tenth", range(10))
def test_any_tenth_of_an_output_that_changes_afterwards_is_noticed(tenth):
    output = torch.randn(10, 1000)
    testimony, _ = examined([output])
    output[tenth] += 1
    assert not testimony.fits([output])


@pytest.mark.parametrize("rings", [True, False])
def test_the_judge_stops_waiting_for_a_candidate_that_has_ended(rings):
    with pytest.raises(Interrupted):
        examined([torch.randn(4)], rings=rings, candidate=lambda witness: witness.begin())
