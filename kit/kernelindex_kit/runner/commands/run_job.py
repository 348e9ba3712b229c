"""Run job files from `kernelindex export_jobs`, and write a signed result beside each. It needs no network."""

import argparse
import json
import sys
from pathlib import Path

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.policy.verdict import judge
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import parse_job, read_file
from kernelindex_kit.records.signed_result import sign_result
from kernelindex_kit.runner.jobs import add_job_options, measure_claim
from kernelindex_kit.runner.keys import add_key_option, load_key
from kernelindex_kit.runner.terminal import say, say_verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a job file")
    parser.add_argument("--out", type=Path, help="the folder for results (default: each job file's own)")
    add_key_option(parser)
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    """1 when a job gave no result. The others still run, and a job that has its result is not run again."""
    key, status = load_key(args.key), 0
    for path in args.files:
        try:
            job = read_file(path, parse_job)
            out = (args.out or path.parent) / f"{job.id}-{job.nonce[:8]}.result.json"
            out.parent.mkdir(parents=True, exist_ok=True)
            if out.exists():
                say(f"Kept {out}")
                continue
            say(f"Measuring {job.claim.run.title}")
            measurement = measure_claim(job.claim, args, trusted=job.trusted, hidden=(args.key,))
        except (RecordError, RunnerTrouble) as error:
            say(str(error), file=sys.stderr)
            status = 1
        else:
            out.write_text(json.dumps(sign_result(job, measurement, key)))
            say_verdict(job.claim, measurement, judge(job.claim, measurement))
            say(f"Wrote {out}")
    return status
