"""The judge's side of the conversation with the candidate."""

import os
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import orjson
import torch

from kernelindex_kit.harness.crowding import has_spare_core, keeps_a_core
from kernelindex_kit.harness.devices import Device
from kernelindex_kit.harness.examiner import Examiner, Testimony
from kernelindex_kit.harness.findings import Finding, failed, unproven
from kernelindex_kit.harness.flags import Interrupted
from kernelindex_kit.harness.handshake import OutputKind, mailbox_bytes
from kernelindex_kit.harness.linux import memory_file
from kernelindex_kit.harness.messages import LONGEST_MESSAGE
from kernelindex_kit.harness.references import blaming_the_reference
from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.harness.tensors import (
    Shared,
    bits,
    bytes_of,
    dtype_name,
    layout_of,
    tensors_in,
)

_TRIES_FOR_A_CORE = 2
_ANSWERS = {"time": int, "busy_time": int, "describe": list, "build": bool, "keeps_a_core": bool}


@dataclass(frozen=True, slots=True)
class Call:
    arguments: list[Any]
    seed: int
    reported_ns: int
    testimony: Testimony


class Candidate:
    def __init__(self, channel: socket.socket, device: Device) -> None:
        self._channel = channel
        self._device = device
        # Until measured code is loaded, whatever goes wrong in that process is this machine's fault.
        self._loaded = False
        self.calls_since_build = 0

    def share(self, arguments: Sequence[Any], kinds: Sequence[OutputKind], unread: Sequence[int] = ()) -> None:
        self._layouts = [layout_of(tensor) for tensor in tensors_in(arguments)]
        if not self._layouts:
            raise unproven("The reference takes no tensor, so its inputs cannot be made fresh.", "invalid_reference")
        descriptor, size = self._device.allocate_shared(Shared.size_for(self._device, self._layouts))
        self._shared = Shared(self._device, self._layouts, descriptor, size, unread)
        self._ask("share", descriptor, layouts=self._layouts, size=size, unread=unread)
        os.close(descriptor)
        self._open_mailbox(kinds)

    def rehearse(self) -> None:
        self._ask("rehearse")

    def build(self, case: int, *, adopt: bool, training: bool) -> bool:
        """With `adopt` it takes the reference's weights, and answers False if it had to guess which is which."""
        self._loaded = True
        self.calls_since_build = 0
        return bool(self._ask("build", case=case, adopt=adopt, training=training))

    def call(self, arguments: list[Any]) -> Call:
        """Every call is alike up to here. Only afterwards does the judge decide whether to check it."""
        seed, late_values = self._write_inputs(arguments)
        reported_ns, testimony = self._examine("time", late_values)
        self.calls_since_build += 1
        possible_ns = min(max(reported_ns, 1), testimony.elapsed_ns)
        return Call(arguments, seed, possible_ns, testimony)

    def busy_time(self, arguments: list[Any], usual_ns: int) -> int:
        _, late_values = self._write_inputs(arguments)
        busy_ns, _ = self._examine("busy_time", late_values, usual_ns=usual_ns)
        return max(busy_ns, 0)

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
        if not call.testimony.fits(outputs):
            raise failed("suspected_reward_hack", "The output was still changing after the call had returned.")
        return outputs

    def changed(self, call: Call) -> set[int]:
        """The positions of the arguments that the last call left different."""
        places = [place for place, argument in enumerate(call.arguments) if isinstance(argument, torch.Tensor)]
        pairs = zip(places, self._shared.inputs, strict=True)
        return {place for place, shared in pairs if not torch.equal(bits(shared), bits(call.arguments[place]))}

    def _open_mailbox(self, kinds: Sequence[OutputKind]) -> None:
        descriptor = memory_file(mailbox_bytes(kinds))
        self._bell, their_bell = socket.socketpair()
        self._examiner = Examiner(descriptor, kinds, self._bell if self._rings else None, self._channel)
        self._ask("open_mailbox", descriptor, their_bell.fileno(), kinds=kinds, rings=self._rings)
        os.close(descriptor)
        their_bell.close()

    @cached_property
    def _rings(self) -> bool:
        """Whether each side sleeps until it is rung. On a crowded CPU, spinning would keep the other from a core.

        It is settled once, before any measured code is loaded.
        """
        if self._device.torch_device.type != "cpu":
            # A GPU's stream cannot ring.
            return False
        if not has_spare_core():
            return True
        return not any(self._both_keep_a_core() for _ in range(_TRIES_FOR_A_CORE))

    def _both_keep_a_core(self) -> bool:
        nonce = secrets.token_hex(8)
        self._send(nonce, "keeps_a_core", (), {})
        judge_keeps_one = keeps_a_core()
        return bool(self._receive(nonce, "keeps_a_core")) and judge_keeps_one

    def _examine(self, request: str, late_values: bytes, **arguments: Any) -> tuple[int, Testimony]:
        """The nanoseconds that the candidate reports for one call, and what the judge saw of it."""
        nonce = secrets.token_hex(8)
        try:
            testimony = self._examiner.examine(late_values, partial(self._send, nonce, request, (), arguments))
        except Interrupted:
            self._receive(nonce, request)
            raise failed("suspected_reward_hack", "It told the judge that a call was over before it was.") from None
        return self._receive(nonce, request), testimony

    def _write_inputs(self, arguments: list[Any]) -> tuple[int, bytes]:
        """Returns the seed under which the candidate will make the call, and the values that were held back."""
        tensors = tensors_in(arguments)
        seed = secrets.randbits(32)
        plain = [[] if isinstance(argument, torch.Tensor) else [argument] for argument in arguments]
        with blaming_the_reference():
            if [layout_of(tensor) for tensor in tensors] != self._layouts:
                raise ValueError("its inputs change shape from one draw to the next")
            orjson.dumps(plain)
        self._ask("prepare", arguments=plain, seed=seed)
        return seed, self._shared.write(tensors)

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
        self._send(nonce, request, descriptors, arguments)
        return self._receive(nonce, request)

    def _send(self, nonce: str, request: str, descriptors: Sequence[int], arguments: dict[str, Any]) -> None:
        # If the candidate has ended, the answer will show that.
        with suppress(ConnectionError):
            socket.send_fds(self._channel, [orjson.dumps([nonce, request, arguments])], descriptors)

    def _receive(self, nonce: str, request: str) -> Any:
        try:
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
