"""What git knows of a folder. It only reads."""

import os
import re
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.records.errors import RecordError

# A clone's own settings could otherwise make git run a program, or put signatures into its output.
_GIT = ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]


class Clone:
    """A folder that may be a git clone. One that is not, or that was uploaded, has no commits."""

    def __init__(self, tree: FileTree, root: Path) -> None:
        self._tree = tree
        self.root = root

    @cached_property
    def head(self) -> str:
        if not self._tree.on_disk(self.root / ".git"):
            return ""
        return self.git("rev-list", "-1", "--ignore-missing", "HEAD").strip()

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Addresses by name."""
        return dict(re.findall(r"^(\S+)\t(.*) \(fetch\)", self.git("remote", "-v"), re.MULTILINE))

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def is_committed(self, path: Path) -> bool:
        """Whether the file is just as the last commit has it."""
        return path.is_relative_to(self.root) and self.relative(path) in self._unchanged_files

    def descends_from(self, commit: str) -> bool:
        return any(ancestor.startswith(commit) for ancestor in self.git("rev-list", "HEAD").split())

    def is_where_history_stops(self, commit: str) -> bool:
        """In a shallow clone, every file looks new in that commit."""
        is_shallow = self.git("rev-parse", "--is-shallow-repository").strip() == "true"
        return is_shallow and not self.git("log", "-1", "--format=%P", commit).strip()

    def ever_changed(self, pattern: str, paths: Iterable[str], *, until: str) -> bool:
        """Whether a commit up to `until` added or removed a line that matches, in one of the paths."""
        return bool(self.git("log", "-1", "--format=%H", f"-G{pattern}", until, "--", *paths))

    def commit_time(self, commit: str) -> str:
        seconds = int(self.git("log", "-1", "--format=%ct", commit))
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.000Z"

    def git(self, *arguments: str) -> str:
        variables = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            done = subprocess.run(
                [*_GIT, *arguments],
                cwd=self.root,
                env=variables,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except FileNotFoundError:
            raise RecordError("is a git checkout, and git is not installed") from None
        if done.returncode:
            raise RecordError(f"git cannot read the checkout: {done.stderr.strip()}")
        return done.stdout

    @cached_property
    def _unchanged_files(self) -> set[str]:
        if not self.head:
            return set()
        changed = self.git("diff", "--name-only", "--no-renames", "-z", "HEAD").split("\0")
        tracked = self.git("ls-tree", "-r", "--name-only", "-z", "HEAD").split("\0")
        return set(tracked) - set(changed)
