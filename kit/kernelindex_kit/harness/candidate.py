"""The candidate's process: it runs the measured code and answers the judge, who believes none of it unchecked."""

import mmap
import os
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from time import perf_counter
from typing import Any

import orjson
import torch

from kernelindex_kit.harness.crowding import keeps_a_core
from kernelindex_kit.harness.devices import open_device
from kernelindex_kit.harness.findings import is_trouble, summary
from kernelindex_kit.harness.gpumode.loading import load_submission
from kernelindex_kit.harness.gpumode.packing import unpack
from kernelindex_kit.harness.handshake import OutputKind, empty_output, mailbox_bytes
from kernelindex_kit.harness.inline_cuda import refuse_inline_cuda
from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.loading import adopt_weights, build_model, load_kernel, load_reference, seed_everything
from kernelindex_kit.harness.messages import LONGEST_MESSAGE
from kernelindex_kit.harness.signature import Signature
from kernelindex_kit.harness.swift_witness import SwiftWitness, can_be_swift
from kernelindex_kit.harness.tensors import Layout, Shared, bytes_of, dtype_name, flatten
from kernelindex_kit.harness.witness import Witness
from kernelindex_kit.policy.runnable import COMPILE_OPTIONS, DESTINATION_PASSING

# A handshake costs more after a longer call, but the margin grows faster.
_REHEARSAL_SECONDS = 0.0001
_MOST_DESCRIPTORS = 2
_PLAIN_TENSORS = (torch.Tensor, torch.nn.Parameter)


class NotPlainTensor(Exception):
    """A subclass could put its work off until it is read."""


class CandidateServer:
    """Each public method is a request that the judge can make."""

    _kernel: Callable[..., Any]

    def __init__(self, job: Job) -> None:
        self._job = job
        self._device = open_device(job["device"], job["threads"], cache=job["cache"], timer=job["timer"])
        self._signature: Signature | None = None
        self._passes_destinations = False
        self._passes_data = False
        if self._device.torch_device.type == "cpu":
            refuse_inline_cuda(job)

    def share(self, descriptor: int, layouts: list[Layout], size: int, unread: list[int]) -> None:
        self._shared = Shared(self._device, layouts, descriptor, size, unread)
        os.close(descriptor)

    def keeps_a_core(self) -> bool:
        return keeps_a_core()

    def open_mailbox(self, descriptor: int, bell: int, kinds: list[OutputKind], rings: bool) -> None:
        self._kinds = kinds
        self._bell = socket.socket(fileno=bell)
        late_places = self._shared.late_places
        memory = mmap.mmap(descriptor, mailbox_bytes(kinds))
        os.close(descriptor)
        self._witness = Witness(self._device, memory, kinds, self._bell if rings else None, late_places)
        is_swift = not rings and can_be_swift(kinds, late_places)
        self._swift_witness = SwiftWitness(memory, kinds[0], late_places) if is_swift else None

    def rehearse(self) -> None:
        """Stand in for the measured code, before any of it is loaded."""
        device = self._device.torch_device
        outputs = [empty_output(kind, device) for kind in self._kinds]

        def stand_in(*_: object) -> Any:
            deadline = perf_counter() + _REHEARSAL_SECONDS
            while perf_counter() < deadline:
                pass
            return outputs[0] if len(outputs) == 1 else outputs

        self._kernel = stand_in

    def build(self, case: int, adopt: bool, training: bool) -> bool:
        """False if the reference's weights could not be matched to the kernel's for certain."""
        entry = self._job["entry"]
        if "torch._dynamo" in sys.modules:
            # Having seen another case's shapes, it would compile this one for shapes in general.
            torch.compiler.reset()
        if self._job["is_gpumode"]:
            self._kernel = self._submission
            self._passes_data = True
            return True
        if not self._job["is_module"]:
            self._kernel = getattr(self._kernel_module, entry["symbol"])
            self._signature = Signature(self._job, self._job["cases"][case])
            self._passes_destinations = entry["interface"] == DESTINATION_PASSING
            return True
        problem = self._problem
        device = self._device.torch_device
        model_class = getattr(self._kernel_module, entry["symbol"].removesuffix(".forward"))
        model = build_model(problem, model_class, device)
        weights_are_matched = True
        if adopt:
            weights_are_matched = adopt_weights(model, build_model(problem, problem.Model, device))
        if not training:
            model.eval()
        options: Any = COMPILE_OPTIONS.get(entry.get("interface", ""))
        self._kernel = torch.compile(model, **options) if options else model
        return weights_are_matched

    def prepare(self, arguments: list[list[Any]], seed: int) -> None:
        """Each argument is `[value]`, or `[]` for the next shared tensor."""
        self._result = None
        self._outputs: list[torch.Tensor] = []
        self._handed: list[torch.Tensor] = []
        tensors = iter(self._shared.inputs)
        self._arguments = [argument[0] if argument else next(tensors).detach() for argument in arguments]
        if self._passes_data:
            self._arguments = [unpack(self._arguments)]
        self._destinations: list[torch.Tensor] = []
        if self._signature and self._passes_destinations:
            self._destinations = self._signature.destinations(self._device.torch_device)
        seed_everything(seed)
        self._device.synchronize()

    def time(self) -> int:
        if not self._swift_witness:
            return self._device.time(self._witness.begin, self._call, self._testify)
        call = partial(self._kernel, *self._arguments, *self._destinations)
        destination = self._destinations[0] if self._destinations else None
        self._device.wake()
        time_ns, self._result = self._swift_witness.time(call, destination, self._testify_of)
        self._find_outputs()
        return time_ns

    def busy_time(self, usual_ns: int) -> int:
        return self._device.busy_time(self._witness.begin, self._call, self._testify, usual_ns)

    def describe(self) -> list[Any]:
        self._handed = [bytes_of(output) for output in self._outputs]
        return [[list(output.shape), dtype_name(output)] for output in self._outputs]

    def hand_over(self, output: int, offset: int) -> None:
        window = self._shared.window
        piece = self._handed[output][offset : offset + len(window)]
        window[: len(piece)].copy_(piece)
        self._device.synchronize()

    def _call(self) -> None:
        self._result = self._kernel(*self._arguments, *self._destinations)

    def _testify(self) -> None:
        self._witness.testify(self._find_outputs)

    def _testify_of(self, result: Any) -> None:
        self._result = result
        self._testify()

    def _find_outputs(self) -> list[torch.Tensor]:
        result: Any = self._destinations or self._result
        self._outputs = flatten(self._signature.in_order(result) if self._signature else result)
        for output in self._outputs:
            if type(output) not in _PLAIN_TENSORS:
                raise NotPlainTensor(type(output).__name__)
        return self._outputs

    @cached_property
    def _submission(self) -> Callable[..., Any]:
        return load_submission(self._job, self._device.torch_device)

    @cached_property
    def _problem(self) -> Any:
        return load_reference(self._job)

    @cached_property
    def _kernel_module(self) -> Any:
        return self._problem if self._job["code"] == self._job["reference"] else load_kernel(self._job)


def serve(server: CandidateServer, channel: socket.socket) -> None:
    while True:
        message, descriptors, _, _ = socket.recv_fds(channel, LONGEST_MESSAGE, _MOST_DESCRIPTORS)
        if not message:
            return
        nonce, request, arguments = orjson.loads(message)
        try:
            answer = ["done", getattr(server, request)(*descriptors, **arguments)]
        except NotPlainTensor as error:
            answer = ["subclass", str(error)]
        except Exception as error:
            traceback.print_exc()
            answer = ["trouble" if is_trouble(error) else "error", summary(error)]
        channel.send(orjson.dumps([nonce, *answer]))


def main(job: Job, channel: int) -> None:
    with suppress(ConnectionError):
        serve(CandidateServer(job), socket.socket(fileno=channel))
