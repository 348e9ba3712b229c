"""The candidate's process: it runs the measured code and answers the judge, who believes none of it unchecked."""

import os
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from time import sleep
from typing import Any

import orjson
import torch

from kernelindex_kit.harness.devices import open_device
from kernelindex_kit.harness.findings import is_trouble, summary
from kernelindex_kit.harness.gpumode.loading import load_submission
from kernelindex_kit.harness.gpumode.packing import unpack
from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.loading import adopt_weights, build_model, load_kernel, load_reference, seed_everything
from kernelindex_kit.harness.messages import LONGEST_MESSAGE
from kernelindex_kit.harness.signature import Signature
from kernelindex_kit.harness.tensors import Layout, Shared, bytes_of, dtype_name, flatten, probe
from kernelindex_kit.policy.runnable import COMPILE_OPTIONS, DESTINATION_PASSING

# A real call leaves the caches cold and the judge's core asleep, and both slow the messages that follow it.
_REHEARSAL_BYTES = 64 << 20
_REHEARSAL_SECONDS = 0.005


class NotPlainTensor(Exception):
    """A subclass could put its work off until it is read."""


class CandidateServer:
    """Each public method is a request that the judge can make."""

    _kernel: Callable[..., Any]

    def __init__(self, job: Job) -> None:
        self._job = job
        self._device = open_device(job["device"], job["threads"])
        self._signature: Signature | None = None
        self._passes_destinations = False
        self._passes_data = False

    def share(self, layouts: list[Layout], descriptor: int, size: int) -> None:
        self._shared = Shared(self._device, layouts, descriptor, size)
        os.close(descriptor)

    def rehearse(self, outputs: int) -> None:
        """Stand in for the measured code, before any of it is loaded."""
        scratch = torch.zeros(_REHEARSAL_BYTES // 4, device=self._device.torch_device)

        def stand_in(*_: object) -> list[torch.Tensor]:
            scratch.add_(1)
            sleep(_REHEARSAL_SECONDS)
            return [scratch] * outputs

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
        return self._device.time(self._shared.complete, self._call)

    def busy_time(self, usual_ns: int) -> int:
        return self._device.busy_time(self._shared.complete, self._call, usual_ns)

    def probe(self, secret: int) -> str:
        result = self._signature.in_order(self._result) if self._signature else self._result
        self._outputs = flatten(self._destinations or result)
        for output in self._outputs:
            if type(output) not in (torch.Tensor, torch.nn.Parameter):
                raise NotPlainTensor(type(output).__name__)
        return probe(self._outputs, secret)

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
        message, descriptors, _, _ = socket.recv_fds(channel, LONGEST_MESSAGE, 1)
        if not message:
            return
        nonce, request, arguments = orjson.loads(message)
        if descriptors:
            arguments["descriptor"] = descriptors[0]
        try:
            answer = ["done", getattr(server, request)(**arguments)]
        except NotPlainTensor as error:
            answer = ["subclass", str(error)]
        except Exception as error:
            traceback.print_exc()
            answer = ["trouble" if is_trouble(error) else "error", summary(error)]
        channel.send(orjson.dumps([nonce, *answer]))


def main(job: Job, channel: int) -> None:
    with suppress(ConnectionError):
        serve(CandidateServer(job), socket.socket(fileno=channel))
