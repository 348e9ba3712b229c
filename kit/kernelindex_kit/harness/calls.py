"""The judge's side of the conversation with the candidate."""

import os
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any

import orjson
import torch

from kernelindex_kit.harness.devices import Device
from kernelindex_kit.harness.findings import Finding, failed, unproven
from kernelindex_kit.harness.messages import LONGEST_MESSAGE
from kernelindex_kit.harness.references import blaming_the_reference
from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.harness.tensors import (
    Shared,
    bits,
    bytes_of,
    dtype_name,
    layout_of,
    probe,
    tensors_in,
)

_ANSWERS = {"time": int, "busy_time": int, "probe": str, "describe": list, "build": bool}


@dataclass(frozen=True, slots=True)
class Call:
    arguments: list[Any]
    seed: int
    reported_ns: int
    # By the judge's clock, from releasing the inputs until the probe was answered.
    elapsed_ns: int
    secret: int
    digest: str


class Candidate:
    def __init__(self, channel: socket.socket, device: Device) -> None:
        self._channel = channel
        self._device = device
        # Until measured code is loaded, whatever goes wrong in that process is this machine's fault.
        self._loaded = False
        self.calls_since_build = 0

    def share(self, arguments: Sequence[Any]) -> None:
        self._layouts = [layout_of(tensor) for tensor in tensors_in(arguments)]
        if not self._layouts:
            raise unproven("The reference takes no tensor, so its inputs cannot be made fresh.", "invalid_reference")
        descriptor, size = self._device.allocate_shared(Shared.size_for(self._device, self._layouts))
        self._shared = Shared(self._device, self._layouts, descriptor, size)
        self._ask("share", descriptor, layouts=self._layouts, size=size)
        os.close(descriptor)

    def rehearse(self, outputs: int) -> None:
        self._ask("rehearse", outputs=outputs)

    def build(self, case: int, *, adopt: bool, training: bool) -> bool:
        """With `adopt` it takes the reference's weights, and answers False if it had to guess which is which."""
        self._loaded = True
        self.calls_since_build = 0
        return bool(self._ask("build", case=case, adopt=adopt, training=training))

    def call(self, arguments: list[Any]) -> Call:
        """Every call is alike up to here. Only afterwards does the judge decide whether to check it."""
        seed = self._write_inputs(arguments)
        secret = secrets.randbits(53)
        started = perf_counter_ns()
        reported = self._ask("time")
        digest = self._ask("probe", secret=secret)
        elapsed = perf_counter_ns() - started
        self.calls_since_build += 1
        possible = min(max(reported, 1), elapsed)
        return Call(arguments, seed, possible, elapsed, secret, digest)

    def busy_time(self, arguments: list[Any], usual_ns: int) -> int:
        self._write_inputs(arguments)
        return max(int(self._ask("busy_time", usual_ns=usual_ns)), 0)

    def describe(self, call: Call) -> list[Any]:
        """The shape and dtype of each output of the last call, in the candidate's own word."""
        return list(self._ask("describe"))

    def outputs(self, call: Call, like: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """The outputs of the last call, copied to where the candidate cannot reach them."""
        self._require_alike(self.describe(call), like)
        outputs = [torch.empty_like(expected, memory_format=torch.contiguous_format) for expected in like]
        window = self._shared.window
        for index, output in enumerate(outputs):
            whole = bytes_of(output)
            for offset in range(0, len(whole), len(window)):
                self._ask("hand_over", output=index, offset=offset)
                piece = whole[offset : offset + len(window)]
                piece.copy_(window[: len(piece)])
                self._device.synchronize()
        if probe(outputs, call.secret) != call.digest:
            raise failed("suspected_reward_hack", "The output was still changing after the call had returned.")
        return outputs

    def changed(self, call: Call) -> set[int]:
        """The positions of the arguments that the last call left different."""
        places = [place for place, argument in enumerate(call.arguments) if isinstance(argument, torch.Tensor)]
        pairs = zip(places, self._shared.inputs, strict=True)
        return {place for place, shared in pairs if not torch.equal(bits(shared), bits(call.arguments[place]))}

    def _write_inputs(self, arguments: list[Any]) -> int:
        """Returns the seed under which the candidate will make the call."""
        tensors = tensors_in(arguments)
        seed = secrets.randbits(32)
        plain = [[] if isinstance(argument, torch.Tensor) else [argument] for argument in arguments]
        with blaming_the_reference():
            if [layout_of(tensor) for tensor in tensors] != self._layouts:
                raise ValueError("its inputs change shape from one draw to the next")
            orjson.dumps(plain)
        # The judge does not wait for the candidate again between writing the inputs and starting its clock.
        self._ask("prepare", arguments=plain, seed=seed)
        self._shared.write(tensors)
        return seed

    @staticmethod
    def _require_alike(described: list[Any], like: Sequence[torch.Tensor]) -> None:
        if len(described) != len(like):
            raise failed("incorrect_shape", f"It returned {len(described)} tensors; the reference, {len(like)}.")
        for given, expected in zip(described, like, strict=True):
            shape = list(expected.shape)
            dtype = dtype_name(expected)
            match given:
                case [other, _] if other != shape:
                    raise failed("incorrect_shape", f"An output has the shape {other}, not {shape}.")
                case [_, other] if other != dtype:
                    raise failed("incorrect_dtype", f"An output has the dtype {other}, not {dtype}.")

    def _ask(self, request: str, *descriptors: int, **arguments: Any) -> Any:
        nonce = secrets.token_hex(8)
        try:
            socket.send_fds(self._channel, [orjson.dumps([nonce, request, arguments])], descriptors)
            message = self._channel.recv(LONGEST_MESSAGE)
        except ConnectionError:
            message = b""
        if not message:
            raise self._crash(request, "Its process ended.")
        try:
            answer = orjson.loads(message)
        except orjson.JSONDecodeError:
            answer = None
        match answer:
            case [echo, "done", value] if echo == nonce and type(value) is _ANSWERS.get(request, type(None)):
                return value
            case [echo, "error", str(cause)] if echo == nonce:
                raise self._crash(request, cause)
            case [echo, "trouble", str(cause)] if echo == nonce:
                raise RunnerTrouble(f"This machine cannot run the kernel. {cause}")
            case [echo, "subclass", str(name)] if echo == nonce:
                raise failed("policy_violation", f"It returned a {name}, not a plain tensor.")
        raise failed("suspected_reward_hack", "It sent the judge a message that was not asked for.")

    def _crash(self, request: str, cause: str) -> Finding | RunnerTrouble:
        if not self._loaded:
            return RunnerTrouble(f"The candidate's process could not start. {cause}")
        if request == "build":
            return unproven(f"The kernel did not load. {cause}", "compile_error")
        return unproven(f"The kernel did not finish. {cause}", "runtime_error")
