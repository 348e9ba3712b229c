import json
import os
import socket
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import httpx
from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import connection

from backplane.links import absolute, url_for
from backplane.refusal import Refusal
from kernelindex_kit.policy.hardware import CPU_VENDOR
from kernelindex_kit.policy.sources import EXAMPLES
from kernelindex_kit.records.bundle import parse_bundle
from kernelindex_kit.records.job import read_file
from reruns.models import Runner
from reruns.runners import register_runner
from runs.models import Run
from runs.publishing.publish import publish

# Its own process, because it loads PyTorch.
RUNNER = [sys.executable, "-P", "-m", "kernelindex_kit.runner"]


class Command(BaseCommand):
    help = "Register this machine with the local index, publish the examples the first time, and serve until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--device", default="auto", help="cpu, cuda or cuda:N (default: CUDA if present)")
        parser.add_argument("--threads", help="PyTorch's CPU threads (default: all)")
        parser.add_argument("--examples", type=Path, default=settings.CONTENT_DIR / "examples", help="their folder")

    def handle(self, *, device: str, threads: str | None, examples: Path, **options: Any) -> None:
        try:
            httpx.get(absolute(url_for("healthz")), timeout=30)
        except httpx.HTTPError:
            raise CommandError(f"No index answers at {settings.SITE_URL}. Start it first, with `make run`.") from None

        machine = ["--device", device]
        if threads:
            machine += ["--threads", threads]
        key = ["--key", str(settings.DATA_DIR / "runner.key")]
        hardware = self._register([*machine, *key])
        if not Run.objects.filter(source=EXAMPLES, group__gpu=hardware).exists():
            self._publish_examples(examples, machine, on_gpu=not hardware.startswith(f"{CPU_VENDOR}-"))

        self.stdout.write("Sign in, open one of these runs, and request a rerun:")
        for run in Run.objects.whole().filter(source=EXAMPLES, group__gpu=hardware, status="passed"):
            self.stdout.write(f"  {run.permalink}  {run.group.operation}: {run.implementation}, {run.figure}")
        self.stdout.flush()

        # This process now becomes the runner.
        connection.close()
        # The broker's address can hold a password, so it stays off the command line.
        environment = os.environ | {"REDIS_URL": settings.BROKER_URL, "KERNELINDEX_URL": settings.SITE_URL}
        os.execve(sys.executable, [*RUNNER, "work", *machine, *key], environment)

    def _register(self, options: list[str]) -> str:
        """Register the machine as `doctor` reports it, and give its hardware class."""
        done = subprocess.run([*RUNNER, "doctor", "--json", *options], capture_output=True, text=True, check=False)
        report = json.loads(done.stdout or "{}")
        if "hardware" not in report:
            raise CommandError("\n".join(report.get("problems", [])) or done.stderr.strip())
        # Kept busy, it would verify the examples at once and leave a newcomer nothing to ask for.
        new = Runner(name=socket.gethostname(), operator="local", keep_busy=False)
        # An admin may have changed its details since.
        known = Runner.objects.filter(public_key=report["publicKey"]).first() or new
        try:
            runner = register_runner(
                name=known.name,
                operator=known.credit,
                homepage=known.homepage,
                keep_busy=known.keep_busy,
                public_key=report["publicKey"],
                hardware=report["hardware"],
            )
        except Refusal as refusal:
            raise CommandError(f"{report['keyFile']}: {refusal}") from None
        self.stdout.write(f"Registered {runner} for {report['device']}.")
        return runner.hardware

    def _publish_examples(self, examples: Path, machine: list[str], *, on_gpu: bool) -> None:
        bundles = []
        with tempfile.TemporaryDirectory() as folder:
            for number, subject in enumerate(_subjects(examples, on_gpu=on_gpu)):
                self.stdout.write(f"Measuring {' '.join(subject)}".replace(f"{examples}/", ""))
                self.stdout.flush()
                out = Path(folder, f"{number}.json")
                command = [*RUNNER, "measure", *subject, *machine, "--author", "KernelIndex", "--out", str(out)]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                if done.returncode:
                    self.stderr.write(f"Left out: {done.stdout}{done.stderr}")
                else:
                    bundles.append(read_file(out, parse_bundle))
        added = publish(bundles, source=EXAMPLES).added
        self.stdout.write(f"Published {added} examples.")


def _subjects(examples: Path, *, on_gpu: bool) -> list[list[str]]:
    """The arguments that measure each example."""
    subjects = []
    problems = [path for path in examples.glob("*.py") if not path.name.endswith("_triton.py")]
    for problem in sorted(problems):
        subjects.append([str(problem)])
        # On a CPU, compiling takes minutes and needs a C++ compiler.
        if on_gpu:
            subjects.append([str(problem), "--compile"])
            triton_kernel = examples / f"{problem.stem}_triton.py"
            if triton_kernel.exists():
                subjects.append([str(problem), "--candidate", str(triton_kernel)])
    for definition in sorted(examples.glob("*/definition.json")):
        subjects.append([str(definition), "--candidate", str(definition.with_name("solution.json"))])
    return subjects
