"""The judge's process: it draws the inputs, runs the reference, checks outputs and keeps its own clock.

It never loads the candidate. It reports to the supervisor in JSON lines.
"""

import json
import os
import signal
import socket
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from statistics import fmean, median
from typing import Any

from kernelindex_kit.harness.calls import Call, Candidate
from kernelindex_kit.harness.checking import Checker
from kernelindex_kit.harness.clock import REHEARSALS, Clock
from kernelindex_kit.harness.devices import Device, open_device
from kernelindex_kit.harness.findings import Finding, Unrepeatable, summary, unproven
from kernelindex_kit.harness.gpumode.checking import TaskChecker
from kernelindex_kit.harness.gpumode.loading import load_task
from kernelindex_kit.harness.gpumode.reference import TaskReference
from kernelindex_kit.harness.handshake import kind_of
from kernelindex_kit.harness.job import WARM_UPS, Job, JobCase
from kernelindex_kit.harness.loading import load_reference
from kernelindex_kit.harness.references import (
    DefinitionReference,
    ModuleReference,
    Reference,
    StatefulReference,
    blaming_the_reference,
)
from kernelindex_kit.harness.sampling import FURTHER_WARM_UPS, RETAKEN, Sampler
from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.harness.tensors import dtype_name, tensors_in
from kernelindex_kit.policy.kernelbot import REFERENCE_SYMBOL
from kernelindex_kit.records import names
from kernelindex_kit.records.measurement import Case, Check
from kernelindex_kit.records.values import LARGEST

_BUSY_CALLS = 5
_STEADY_CALLS = 3
_REFERENCE_SYMBOLS = ("Model.forward", REFERENCE_SYMBOL)

Report = dict[str, Any]


class Judge:
    def __init__(self, job: Job, channel: socket.socket, device: Device) -> None:
        self._job = job
        self._device = device
        self._candidate = Candidate(channel, device)
        self._is_reference = job["code"] == job["reference"] and job["entry"].get("symbol") in _REFERENCE_SYMBOLS
        self._clock: Clock | None = None
        self._tally: Check = {"outcome": "passed", "reason": "", "checkedCalls": 0}
        self._cases: list[Case] = []
        self._busy_ns = 0.0
        self._counts = Counter({FURTHER_WARM_UPS: 0, RETAKEN: 0})

    def reports(self) -> Iterator[Report]:
        """One as each case begins, and last the fields of the measurement that only the judge knows."""
        result: Report = {"status": "passed", "cases": self._cases}
        short_cuts: list[str] = []
        finding: Finding | None
        try:
            self._device.require_idle()
            for index in range(len(self._job["cases"])):
                yield {"case": index}
                short_cuts += self._measure(index)
            total_ns = sum(fmean(case["samplesNs"]) for case in self._cases)
            result["busyShare"] = round(min(self._busy_ns / total_ns, 1), 3)
            finding = self._weigh(short_cuts)
        except Finding as raised:
            if raised.__cause__:
                traceback.print_exception(raised.__cause__)
            finding = raised
        result["check"] = self._tally
        result["telemetry"] = self._telemetry()
        if finding:
            result["status"] = finding.status
            self._tally["outcome"] = finding.outcome
            self._tally["reason"] = finding.reason
        if "busyShare" in result:
            self._device.require_idle()
        yield {"result": result}

    def _weigh(self, short_cuts: list[str]) -> Finding | None:
        """A check that a short cut would pass says nothing of a kernel. The reference itself takes no short cut."""
        if not short_cuts:
            return None
        if not self._is_reference:
            return unproven(f"The check would also pass {short_cuts[0]}, so it proves nothing.")
        self._tally["reason"] = (
            f"The reference ran as itself. This problem cannot test another kernel, since {short_cuts[0]} would pass."
        )
        return None

    def _measure(self, index: int) -> list[str]:
        """Returns the short cuts that every check of the case would also have passed."""
        tally = self._tally.copy()
        try:
            return self._measure_against(self._reference(self._job["cases"][index]), index)
        except Unrepeatable:
            if not self._job["is_module"]:
                raise
        self._tally = tally
        self._cases.pop()
        return self._measure_in_step(index)

    def _measure_in_step(self, index: int) -> list[str]:
        """For a module that does not repeat itself, which may be because it keeps state from call to call."""
        try:
            return self._measure_against(StatefulReference(self._code, self._device.torch_device), index)
        except Finding as finding:
            if finding.status != "incorrect_numerical":
                raise
            reason = f"{finding.reason} The reference keeps state between calls, in which rounding can build up."
            raise unproven(reason) from None

    def _measure_against(self, reference: Reference, index: int) -> list[str]:
        clock = self._begin(self._job["cases"][index], reference)
        checker = self._first_call(index, reference)
        for _ in range(WARM_UPS - 1):
            self._call(reference)
        sampler = Sampler(
            clock,
            self._counts,
            wanted=self._job["samples"],
            make_call=partial(self._call, reference),
            check=partial(self._check, checker),
            time_reference=partial(self._time_reference, reference),
        )
        times = sampler.sample()

        usual_ns = round(fmean(times.samples_ns))
        busy_ns = median(self._candidate.busy_time(reference.draw(), usual_ns) for _ in range(_BUSY_CALLS))
        short_cuts = checker.short_cuts
        if checker.met_randomness:
            steady_short_cuts = self._check_without_dropout().short_cuts
            short_cuts = steady_short_cuts if self._is_reference else steady_short_cuts + short_cuts
        self._busy_ns += min(busy_ns, usual_ns)
        case = self._cases[-1]
        case["samplesNs"] = times.samples_ns
        case["raisedSamples"] = times.raised_samples
        case["judgeBoundNs"] = times.judge_bound_ns
        case["referenceSamplesNs"] = times.reference_ns
        return short_cuts

    def _begin(self, case: JobCase, reference: Reference) -> Clock:
        arguments = reference.draw()
        self._cases.append(_as_run(case, arguments, reference.values))
        kinds = [kind_of(output) for output in reference.run(arguments, 0)]
        unread = reference.unread_tensors(arguments) if isinstance(reference, TaskReference) else []
        self._candidate.share(arguments, kinds, unread)
        if not self._clock:
            self._candidate.rehearse()
            # Inputs can fill a fifth of the device, and the rehearsals hold three copies of them.
            del arguments
            self._device.release()
            self._clock = Clock(self._candidate.call(reference.draw()) for _ in range(REHEARSALS))
        return self._clock

    def _first_call(self, index: int, reference: Reference, *, training: bool = True) -> Checker:
        """A module is tried as it builds itself, since it may derive its weights; then with the reference's weights."""
        tally = self._tally.copy()
        self._build(index, reference, adopt=False, training=training)
        try:
            return self._check_first(index, reference)
        except Finding as finding:
            may_be_weights = finding.status in ("incorrect_numerical", "incomplete_evidence")
            if not may_be_weights or self._is_reference or not self._job["is_module"]:
                raise

        self._tally = tally
        weights_are_matched = self._build(index, reference, adopt=True, training=training)
        try:
            return self._check_first(index, reference)
        except Finding as finding:
            if weights_are_matched or finding.status != "incorrect_numerical":
                raise
            reason = f"{finding.reason} Its weights could not be matched to the reference's by name or by shape."
            raise unproven(reason) from None

    def _build(self, index: int, reference: Reference, *, adopt: bool, training: bool) -> bool:
        # How much memory the kernel needs is not known yet.
        self._device.release()
        reference.restart()
        return self._candidate.build(index, adopt=adopt, training=training)

    def _check_first(self, index: int, reference: Reference) -> Checker:
        checker = self._checker(index, reference)
        self._check(checker, self._call(reference))
        return checker

    def _checker(self, index: int, reference: Reference) -> Checker:
        if isinstance(reference, TaskReference):
            return TaskChecker(reference, self._tally, is_reference=self._is_reference)
        tolerance = self._job["cases"][index]["tolerance"]
        return Checker(reference, tolerance, self._tally, is_reference=self._is_reference)

    def _check_without_dropout(self) -> Checker:
        if self._job["is_module"]:
            reference = ModuleReference(self._code, self._device.torch_device, training=False)
            checker = self._first_call(0, reference, training=False)
            for _ in range(_STEADY_CALLS):
                self._check(checker, self._call(reference))
            if not checker.met_randomness:
                return checker
        raise unproven("The reference draws random numbers that cannot be turned off, and the kernel draws others.")

    def _call(self, reference: Reference) -> Call:
        call = self._candidate.call(reference.draw())
        reference.follow(call.arguments, call.seed)
        return call

    def _check(self, checker: Checker, call: Call) -> None:
        checker.check(self._candidate, call)
        self._release_if_short()

    def _time_reference(self, reference: Reference, call: Call) -> int:
        run = reference.prepared_run(call.arguments)
        with blaming_the_reference():
            time_ns = self._device.time_alone(run)
        del run
        self._release_if_short()
        return time_ns

    def _release_if_short(self) -> None:
        # The driver zeroes released memory in the background, which would slow the next timed call.
        if self._device.is_short_of_memory():
            self._device.release()

    def _reference(self, case: JobCase) -> Reference:
        if self._job["is_module"]:
            return ModuleReference(self._code, self._device.torch_device)
        if self._job["is_gpumode"]:
            return TaskReference(self._code, self._device.torch_device, case)
        return DefinitionReference(self._code, self._device.torch_device, self._job, case)

    @cached_property
    def _code(self) -> Any:
        with blaming_the_reference():
            if self._job["is_gpumode"]:
                return load_task(self._job, self._device.torch_device)
            return load_reference(self._job)

    def _telemetry(self) -> dict[str, str]:
        facts: dict[str, object] = {**self._device.telemetry(), **self._counts}
        facts["samples bounded by the judge's clock"] = sum(case.get("raisedSamples", 0) for case in self._cases)
        if clock := self._clock:
            facts["judge's overhead (ns)"] = clock.overhead_ns
        return {name: str(value) for name, value in facts.items()}


def _as_run(case: JobCase, arguments: list[Any], values: Mapping[str, Any]) -> Case:
    plain = {f"input_{place}": argument for place, argument in enumerate(arguments, 1)}
    return {
        "id": case["id"],
        "inputs": [{"shape": list(t.shape), "dtype": names.dtype(dtype_name(t))} for t in tensors_in(arguments)],
        "values": {
            name[:200]: float(value)
            for name, value in {**values, **plain}.items()
            if isinstance(value, int | float) and abs(value) <= LARGEST
        },
        "samplesNs": [],
    }


def main(job: Job, to_candidate: int, to_supervisor: int) -> None:
    channel = socket.socket(fileno=to_candidate)
    with os.fdopen(to_supervisor, "w", buffering=1) as supervisor:
        try:
            device = open_device(job["device"], job["threads"], cache=job["cache"], timer=job["timer"])
            # Sent before any of the reference's code has run.
            print(json.dumps({"environment": device.environment()}), file=supervisor)
            for report in Judge(job, channel, device).reports():
                print(json.dumps(report), file=supervisor)
        except Exception as error:
            traceback.print_exc()
            cause = str(error) if isinstance(error, RunnerTrouble) else summary(error)
            print(json.dumps({"trouble": cause}), file=supervisor)
        # The supervisor ends both processes, once it has asked whether the system killed either.
        signal.pause()
