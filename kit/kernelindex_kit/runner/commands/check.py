"""Prove that the harness works on this host, then rerun job files. It stops on time, resumes, and leaves an archive."""

import argparse
import signal
import tempfile
import traceback
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from subprocess import TimeoutExpired
from time import monotonic

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.harness import Batch, Cancelled, RunnerTrouble, describe_environment
from kernelindex_kit.harness.findings import summary
from kernelindex_kit.harness.machine import device_name
from kernelindex_kit.host_check.ending import Ending
from kernelindex_kit.host_check.host import Host
from kernelindex_kit.host_check.logbook import ARCHIVE, Entry, Logbook
from kernelindex_kit.host_check.steps import SANDBOX_STEP, Step, steps_for
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.verdict import fields_of, judge
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import Job, parse_job, read_file
from kernelindex_kit.runner.commands.measure import machine_of
from kernelindex_kit.runner.job_files import result_name, write_result
from kernelindex_kit.runner.jobs import add_job_options, positive_number, task_of
from kernelindex_kit.runner.keys import add_key_option, load_key
from kernelindex_kit.runner.terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="a job file, to rerun after the proofs")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the report, results and archive")
    parser.add_argument("--minutes", type=positive_number, required=True, help="stop after this long")
    add_key_option(parser)
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    """1 when a step failed, or was not reached."""
    host = Host(machine_of(args), Batch(), deadline=monotonic() + 60 * args.minutes)
    key = load_key(args.key) if args.files else None
    logbook = Logbook(args.out)
    # Being told to stop is like running out of time: the step in hand is given up, and the archive is written.
    usual_handler = signal.signal(signal.SIGTERM, lambda *_: host.stop())
    try:
        with closing(host.batch), tempfile.TemporaryDirectory() as scratch:
            steps = [Step("device", partial(_find_device, host, logbook), repeated=True)]
            _take(steps, host, logbook)
            if logbook.is_done("device"):
                steps = list(steps_for(host, Path(scratch)))
                if key:
                    steps += [_job_step(path, args, host, logbook, key) for path in args.files]
                _take(steps, host, logbook)
    finally:
        signal.signal(signal.SIGTERM, usual_handler)
        logbook.write_archive()
    say(f"Steps: {logbook.totals()}.", f"Wrote {args.out / ARCHIVE}")
    return int(not all(map(logbook.is_done, logbook.planned)))


def _take(steps: list[Step], host: Host, logbook: Logbook) -> None:
    logbook.planned += [step.name for step in steps]
    for step in steps:
        if logbook.is_done(step.name) and not step.repeated:
            continue
        if host.is_out_of_time():
            return
        started = monotonic()
        with suppress(Cancelled, TimeoutExpired):
            ending = _ending_of(step)
            if step.name == SANDBOX_STEP and host.sandbox:
                logbook.forget_unconfined()
            seconds = round(monotonic() - started, 1)
            logbook.add(step.name, Entry(ending.state, ending.detail, seconds, unconfined=not host.sandbox))
            say(f"{ending.state:<9}{step.name}: {ending.detail}")


def _ending_of(step: Step) -> Ending:
    """Whatever breaks in one step, the next still runs."""
    try:
        return step.run()
    except (Cancelled, TimeoutExpired):
        raise
    except (RecordError, RunnerTrouble) as error:
        return Ending("failed", str(error))
    except Exception as error:
        traceback.print_exc()
        return Ending("failed", summary(error))


def _find_device(host: Host, logbook: Logbook) -> Ending:
    environment = describe_environment(host.machine)
    card = card_of(environment["hardware"])
    machine = {"device": card.name, **fields_of(environment["software"])}
    if logbook.machine and logbook.machine["device"] != card.name:
        return Ending("failed", f"This folder holds a check of {logbook.machine['device']}. Choose another --out.")
    if logbook.machine != machine:
        logbook.forget_proofs()
    logbook.machine = machine
    host.machine = replace(host.machine, device=device_name(host.machine))
    return Ending("passed", card.name)


def _job_step(path: Path, args: argparse.Namespace, host: Host, logbook: Logbook, key: Ed25519PrivateKey) -> Step:
    def rerun(job: Job) -> Ending:
        task = task_of(job.claim, args, trusted=job.trusted, sandbox=host.sandbox, hidden=(args.key,))
        measurement = host.batch.measure(replace(task, machine=host.machine, cancelled=host.is_out_of_time))
        write_result(logbook.results / result_name(job), job, measurement, key)
        judgement = judge(job.claim, measurement, trusted=job.trusted)
        return Ending("measured", f"{judgement.outcome.label}. {judgement.reason}")

    try:
        job = read_file(path, parse_job)
    except RecordError as error:
        return Step(path.name, partial(Ending, "failed", str(error)))
    return Step(f"{job.claim.run.title} ({job.nonce[:8]})", partial(rerun, job))
