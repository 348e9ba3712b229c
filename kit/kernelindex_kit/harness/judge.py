"""The judge's process: it draws the inputs, runs the reference, checks outputs and keeps its own clock.

It never loads the candidate. It reports to the supervisor in JSON lines, on the descriptor in its third argument.
"""

import json
import os
import secrets
import signal
import socket
import sys
import traceback
from collections.abc import Iterator, Mapping
from functools import cached_property
from statistics import fmean, median
from typing import Any

from kernelindex_kit.harness import child
from kernelindex_kit.harness.calls import Call, Candidate
from kernelindex_kit.harness.checking import Checker
from kernelindex_kit.harness.clock import REHEARSALS, Clock
from kernelindex_kit.harness.devices import Device, open_device
from kernelindex_kit.harness.findings import Finding, summary, unproven
from kernelindex_kit.harness.job import WARM_UPS, Job, JobCase
from kernelindex_kit.harness.loading import load_reference
from kernelindex_kit.harness.references import DefinitionReference, ModuleReference, Reference, blaming_the_reference
from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.harness.tensors import dtype_name, tensors_in
from kernelindex_kit.records import names
from kernelindex_kit.records.measurement import Case, Check
from kernelindex_kit.records.values import LARGEST

_CHECK_ONE_IN = 10
_MOST_TRIES_PER_SAMPLE = 3
_BUSY_CALLS = 5
_STEADY_CALLS = 3

Report = dict[str, Any]


class Judge:
    def __init__(self, job: Job, channel: socket.socket, device: Device) -> None:
        self._job, self._device, self._candidate = job, device, Candidate(channel, device)
        self._is_reference = job["source"] == job["reference"] and job["entry"]["symbol"] == "Model.forward"
        self._clock: Clock | None = None
        self._tally: Check = {"outcome": "passed", "reason": "", "checkedCalls": 0}
        self._cases: list[Case] = []
        self._busy_ns = 0.0
        self._counts = {"calls taken again": 0, "samples bounded by the judge's clock": 0}

    def reports(self) -> Iterator[Report]:
        """One as each case begins, and last the fields of the measurement that only the judge knows."""
        result: Report = {"status": "passed", "cases": self._cases}
        doubt: Finding | None = None
        try:
            self._device.require_idle()
            for index in range(len(self._job["cases"])):
                yield {"case": index}
                checkers = self._measure(index)
                # A later case may still fail, which says more.
                doubt = doubt or _doubt(checkers)
            total_ns = sum(fmean(case["samplesNs"]) for case in self._cases)
            result["busyShare"] = round(min(self._busy_ns / total_ns, 1), 3)
        except Finding as finding:
            if finding.__cause__:
                traceback.print_exception(finding.__cause__)
            doubt = finding
        result |= {"check": self._tally, "telemetry": self._telemetry()}
        if doubt:
            result["status"] = doubt.status
            self._tally.update({"outcome": doubt.outcome, "reason": doubt.reason})
        if "busyShare" in result:
            self._device.require_idle()
        yield {"result": result}

    def _measure(self, index: int) -> list[Checker]:
        """Returns the checkers on which the case's correctness rests."""
        case = self._job["cases"][index]
        reference = self._reference(case)
        clock = self._begin(case, reference)
        checker = self._first_call(index, reference)
        for _ in range(WARM_UPS - 1):
            self._candidate.call(reference.draw())
        samples = self._time(reference, checker, clock)
        usual_ns = round(fmean(samples))
        busy_ns = median(self._candidate.busy_time(reference.draw(), usual_ns) for _ in range(_BUSY_CALLS))
        self._busy_ns += min(busy_ns, usual_ns)
        checkers = [checker]
        if checker.met_randomness:
            checkers = [self._check_without_dropout(), *([] if self._is_reference else checkers)]
        self._cases[-1]["samplesNs"] = samples
        return checkers

    def _begin(self, case: JobCase, reference: Reference) -> Clock:
        arguments = reference.draw()
        self._cases.append(_as_run(case, arguments, reference.values))
        self._candidate.share(arguments)
        if not self._clock:
            self._candidate.rehearse(len(reference.run(arguments, 0)))
            # Inputs can fill a fifth of the device, and the rehearsals hold three copies of them.
            del arguments
            self._device.release()
            self._clock = Clock(self._candidate.call(reference.draw()) for _ in range(REHEARSALS))
        return self._clock

    def _first_call(self, index: int, reference: Reference, *, training: bool = True) -> Checker:
        """A module is tried as it builds itself, since it may derive its weights; then with the reference's weights."""
        tolerance, tally = self._job["cases"][index]["tolerance"], self._tally.copy()

        def attempt(*, adopt: bool) -> Checker:
            self._tally = tally.copy()
            checker = Checker(reference, tolerance, self._tally, is_reference=self._is_reference)
            # How much memory the kernel needs is not known yet.
            self._device.release()
            self._candidate.build(index, adopt=adopt, training=training)
            self._check_one(reference, checker)
            return checker

        try:
            return attempt(adopt=False)
        except Finding as finding:
            may_be_weights = finding.status in ("incorrect_numerical", "incomplete_evidence")
            if not may_be_weights or self._is_reference or not self._job["is_module"]:
                raise
        return attempt(adopt=True)

    def _time(self, reference: Reference, checker: Checker, clock: Clock) -> list[int]:
        """A call that the judge's clock does not confirm was disturbed or misreported, and is taken again."""
        wanted = self._job["samples"]
        samples: list[int] = []
        spare_tries = wanted * (_MOST_TRIES_PER_SAMPLE - 1)
        fastest_checked = LARGEST
        while len(samples) < wanted:
            call = self._candidate.call(reference.draw())
            sample = clock.bound(call)
            # So no sample is faster than a call that is known to have been right.
            if sample < fastest_checked or not secrets.randbelow(_CHECK_ONE_IN):
                self._check(checker, call)
                fastest_checked = min(fastest_checked, sample)
            if spare_tries and not clock.confirms(call):
                spare_tries -= 1
                self._counts["calls taken again"] += 1
            else:
                samples.append(sample)
                self._counts["samples bounded by the judge's clock"] += sample != call.reported_ns
            del call
        return samples

    def _check_without_dropout(self) -> Checker:
        if self._job["is_module"]:
            reference = ModuleReference(self._code, self._device.torch_device, training=False)
            checker = self._first_call(0, reference, training=False)
            for _ in range(_STEADY_CALLS):
                self._check_one(reference, checker)
            if not checker.met_randomness:
                return checker
        raise unproven("The reference draws random numbers that cannot be turned off, and the kernel draws others.")

    def _check_one(self, reference: Reference, checker: Checker) -> None:
        self._check(checker, self._candidate.call(reference.draw()))

    def _check(self, checker: Checker, call: Call) -> None:
        checker.check(self._candidate, call)
        # The driver zeroes released memory in the background, which would slow the next timed call.
        if self._device.is_short_of_memory():
            self._device.release()

    def _reference(self, case: JobCase) -> Reference:
        if self._job["is_module"]:
            return ModuleReference(self._code, self._device.torch_device)
        return DefinitionReference(self._code, self._device.torch_device, self._job, case)

    @cached_property
    def _code(self) -> Any:
        with blaming_the_reference():
            return load_reference(self._job)

    def _telemetry(self) -> dict[str, str]:
        facts: dict[str, object] = {**self._device.telemetry(), **self._counts}
        if clock := self._clock:
            facts |= {"judge's overhead (ns)": clock.overhead_ns, "judge's allowance (ns)": clock.allowance_ns}
        return {name: str(value) for name, value in facts.items()}


def _doubt(checkers: list[Checker]) -> Finding | None:
    return next((unproven(reason) for checker in checkers if (reason := checker.weakness())), None)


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


def main() -> None:
    job, channel = child.start()
    with os.fdopen(int(sys.argv[3]), "w", buffering=1) as supervisor:
        try:
            device = open_device(job["device"], job["threads"])
            # Sent before any of the reference's code has run.
            print(json.dumps({"environment": device.environment()}), file=supervisor)
            for report in Judge(job, channel, device).reports():
                print(json.dumps(report), file=supervisor)
        except Exception as error:
            traceback.print_exc()
            cause = str(error) if isinstance(error, RunnerTrouble) else summary(error)
            print(json.dumps({"trouble": cause}), file=supervisor)
        # The candidate would leave with the judge, and its children would then be lost to the supervisor.
        signal.pause()


if __name__ == "__main__":
    main()
