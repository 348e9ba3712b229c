"""The `kernelindex-runner` command."""

import argparse
import sys

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.runner.commands import check, doctor, join, measure, reproduce, run_job, verify, work
from kernelindex_kit.runner.index import IndexTrouble
from kernelindex_kit.runner.terminal import say

COMMANDS = {
    "join": join,
    "doctor": doctor,
    "check": check,
    "work": work,
    "measure": measure,
    "reproduce": reproduce,
    "run-job": run_job,
    "verify": verify,
}


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="kernelindex-runner", description="Measure kernels for a KernelIndex.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(default_of=command.get_default)
    args = parser.parse_args(arguments)
    try:
        return int(COMMANDS[args.command].run(args))
    except (IndexTrouble, OSError, RecordError, RunnerTrouble) as error:
        say(str(error), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
