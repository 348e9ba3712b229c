"""Run job files from `kernelindex export_jobs`, and write a signed result beside each. It needs no network."""

import argparse
import sys
from contextlib import closing
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.harness import Batch, RunnerTrouble
from kernelindex_kit.policy.verdict import judge
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import parse_job, read_file
from kernelindex_kit.runner.job_files import result_name, write_result
from kernelindex_kit.runner.jobs import add_job_options, task_of
from kernelindex_kit.runner.keys import add_key_option, load_key
from kernelindex_kit.runner.terminal import say, say_verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a job file")
    parser.add_argument("--out", type=Path, help="the folder for results (default: each job file's own)")
    parser.add_argument("--no-sandbox", action="store_true", help="run trusted code outside bubblewrap, and no other")
    add_key_option(parser)
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    """1 when a job gave no result. The others still run, and a job that has its result is not run again."""
    key = load_key(args.key)
    status = 0
    with closing(Batch()) as batch:
        for path in args.files:
            try:
                _run_job(path, args, batch, key)
            except (RecordError, RunnerTrouble) as error:
                say(str(error), file=sys.stderr)
                status = 1
    return status


def _run_job(path: Path, args: argparse.Namespace, batch: Batch, key: Ed25519PrivateKey) -> None:
    job = read_file(path, parse_job)
    out = (args.out or path.parent) / result_name(job)
    if out.exists():
        say(f"Kept {out}")
        return
    out.parent.mkdir(parents=True, exist_ok=True)
    say(f"Measuring {job.claim.run.title}")
    task = task_of(job.claim, args, trusted=job.trusted, sandbox=not args.no_sandbox, hidden=(args.key,))
    measurement = batch.measure(task)
    write_result(out, job, measurement, key)
    say_verdict(job.claim, measurement, judge(job.claim, measurement, trusted=job.trusted))
    say(f"Wrote {out}")
