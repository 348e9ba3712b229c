"""Running a page's commands as its reader would.

A block marked `sh` is run, and a block marked `text` that follows it is its output. A block marked `sh untested` is
left out, since it installs something, needs another machine, or waits for a person or a runner.
"""

import re
import shlex
import subprocess
import sys

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
END_OF_BLOCK = "--- end of block ---"


class Terminal:
    """A shell in `folder`, whose `kernelindex` and `pytest` run the code in `checkout`."""

    def __init__(self, folder, checkout, environment):
        self.folder = folder
        self.programs = folder / ".venv/bin"
        self.programs.mkdir(parents=True)
        (self.programs / "activate").touch()
        self._add_program("kernelindex", checkout / "manage.py")
        self._add_program("pytest", "-m", "pytest")
        self.environment = environment | {
            "PATH": f"{self.programs}:{environment['PATH']}",
            "PYTHONPATH": f"{checkout}:{checkout / 'kit'}",
        }

    def run(self, blocks_of_commands):
        """Runs them in one shell, and gives what each block printed."""
        script = "".join(f"{commands}echo '{END_OF_BLOCK}'\n" for commands in blocks_of_commands)
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=True,
        )
        return done.stdout.split(f"{END_OF_BLOCK}\n")[:-1]

    def _add_program(self, name, *arguments):
        command = shlex.join([sys.executable, *map(str, arguments)])
        program = self.programs / name
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)


def check_output(block, printed):
    """An ellipsis in the page stands for any text, and an id for any other id."""
    pieces = UUID.sub("ID", block.output).strip().split("…")
    pattern = ".*".join(re.escape(piece) for piece in pieces)
    is_as_shown = re.fullmatch(pattern, UUID.sub("ID", printed).strip(), re.DOTALL)
    assert is_as_shown, f"{block.text}\nprinted:\n{printed}\nbut the page shows:\n{block.output}"
