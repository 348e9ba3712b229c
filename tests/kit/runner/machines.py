"""This machine as a runner, in real processes."""

import os
import subprocess
import sys
from contextlib import ExitStack

from kernelindex_kit.harness import Machine, describe_environment
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.records.signatures import public_key_of
from kernelindex_kit.runner.keys import load_key, make_key
from reruns.models import Rerun
from reruns.runners import register_runner
from tests.reruns.fleet import make_protocol, publish_claim
from tests.servers import ROOT, stop, wait_for

RUNNER = [sys.executable, "-m", "kernelindex_kit.runner"]
CPU = ["--device", "cpu", "--threads", "1"]
UNRULY = ROOT / "tests/kit/harness/fixtures/unruly"


def cpu_environment():
    return describe_environment(Machine("cpu", 1))


def cpu_class():
    return card_of(cpu_environment()["hardware"]).slug


def publish_cpu_claim(*args, timer="wall_clock", **kwargs):
    return publish_claim(*args, environment=cpu_environment(), protocol=make_protocol(timer), **kwargs)


def register_cpu(key_file, operator="one"):
    make_key(key_file)
    key = load_key(key_file)
    runner = register_runner(name=key_file.stem, operator=operator, public_key=public_key_of(key), hardware=cpu_class())
    runner.key = key
    return runner


def runner_command(*arguments, input="", **environment):
    command = [*RUNNER, *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, text=True, cwd=ROOT, env=os.environ | environment)


def once(rerun, *states):
    return wait_for(lambda: Rerun.objects.filter(pk=rerun.pk, state__in=states).first(), 240)


def ended(rerun):
    return once(rerun, "finished", "failed", "cancelled")


class Workers(ExitStack):
    def __init__(self, folder, index_url):
        super().__init__()
        self.folder, self.index_url = folder, index_url

    def start(self, name, broker, *options):
        """A registered runner that is online, with its `process` and `log`."""
        key_file = self.folder / f"{name}.key"
        runner = register_cpu(key_file)
        runner.log = self.folder / f"{name}.log"
        command = [*RUNNER, "work", "--index", self.index_url, "--broker", broker, "--key", key_file, *CPU, *options]
        with runner.log.open("w") as log:
            runner.process = subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log)
        self.callback(lambda: print(runner.log.read_text()))
        self.callback(stop, runner.process)
        wait_for(lambda: runner.refresh_from_db() or runner.seen_at or runner.process.poll() is not None)
        assert runner.status == "online"
        return runner
