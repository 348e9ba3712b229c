"""A copy of KernelBench: its problems, and what git knows of them."""

import os
import re
import subprocess
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from kernelindex_kit.importers.kernelbench_problem import KernelBenchProblem, read_problem, same_code
from kernelindex_kit.importers.tree import Tree
from kernelindex_kit.records.errors import RecordError

REPOSITORY = "https://github.com/ScalingIntelligence/KernelBench"
NO_CHECKOUT = (
    "needs its KernelBench checkout, since the same problem names have other sizes in other commits: "
    "keep the file inside the checkout that it was measured with, or put that checkout beside it"
)
_PROBLEMS = "KernelBench"


class Checkout:
    def __init__(self, tree: Tree, root: Path) -> None:
        self.tree = tree
        self.root = root
        self._problems: dict[Path, KernelBenchProblem] = {}

    def level_folder(self, level: str) -> Path:
        return self.root / _PROBLEMS / level.removeprefix("level_")

    def problem(self, path: Path, level: int | None) -> KernelBenchProblem:
        if path not in self._problems:
            public = self._is_upstream and self.is_committed(path)
            url = f"{REPOSITORY}/blob/{self._head}/{quote(self._relative(path))}" if public else ""
            try:
                self._problems[path] = read_problem(self.tree.text(path), path.name, level=level, url=url)
            except RecordError as error:
                raise RecordError(f"{self.tree.name(path)}: {error}") from None
        return self._problems[path]

    def is_committed(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and self._relative(path) in self._committed

    def last_commit(self, path: Path) -> str:
        commit = self._git("log", "-1", "--format=%H", "--", self._relative(path)).strip()
        # Where a shallow clone's history stops, every file looks new.
        shallow = self._git("rev-parse", "--is-shallow-repository").strip() == "true"
        if shallow and not self._git("log", "-1", "--format=%P", commit).strip():
            raise RecordError(
                "the checkout is a shallow clone, and only history shows which problems changed after they were timed: "
                "run “git fetch --unshallow” in it"
            )
        return commit

    def is_published(self, commit: str) -> bool:
        """Whether KernelBench itself has this commit, as far as the clone can tell."""
        if not self._is_upstream:
            return False
        branches = [f"refs/remotes/{remote}" for remote in self._upstream_remotes]
        if not branches or not self._git("for-each-ref", *branches):
            return True
        return bool(self._git("for-each-ref", "--count=1", "--contains", commit, *branches))

    def descends_from(self, commit: str) -> bool:
        return any(ancestor.startswith(commit) for ancestor in self._git("rev-list", "HEAD").split())

    def could_cast(self, commit: str) -> bool:
        """Whether the baseline scripts of that commit could time in another precision than the problem's own."""
        scripts = ("scripts/generate_baseline_time.py", "scripts/generate_baseline_time_modal.py")
        return bool(self._git("log", "-1", "--format=%H", "-Gprecision", commit, "--", *scripts))

    def had_several_timers(self, commit: str) -> bool:
        """The choice of timer came together with the flush of the L2 cache."""
        return bool(self._git("log", "-1", "--format=%H", "-Gclear_l2_cache", commit, "--", "src"))

    def changed_since(self, commit: str) -> set[Path]:
        """The problems whose code is not what it was at that commit."""
        listed = self._git("diff", "--name-status", "--no-renames", "-z", commit, "--", _PROBLEMS).split("\0")
        return {
            self.root / name
            for change, name in zip(listed[::2], listed[1::2], strict=False)
            if name.endswith(".py") and change != "D"
            if change == "A" or not same_code(self._git("show", f"{commit}:{name}"), self.tree.text(self.root / name))
        }

    def commit_time(self, commit: str = "HEAD") -> str:
        seconds = int(self._git("log", "-1", "--format=%ct", commit))
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}.000Z"

    @cached_property
    def _head(self) -> str:
        return (
            self._git("rev-list", "-1", "--ignore-missing", "HEAD").strip()
            if self.tree.on_disk(self.root / ".git")
            else ""
        )

    @cached_property
    def _committed(self) -> set[str]:
        if not self._head:
            return set()
        changed = self._git("diff", "--name-only", "--no-renames", "-z", "HEAD").split("\0")
        return set(self._git("ls-tree", "-r", "--name-only", "-z", "HEAD").split("\0")) - set(changed)

    @cached_property
    def _remotes(self) -> dict[str, str]:
        return dict(re.findall(r"^(\S+)\t(.*) \(fetch\)", self._git("remote", "-v"), re.MULTILINE))

    @cached_property
    def _upstream_remotes(self) -> list[str]:
        """A remote elsewhere than on a public host is taken for a mirror, and another repository there for a fork."""
        fork = re.compile(r"git(hub|lab)\.com[:/](?!ScalingIntelligence/KernelBench(\.git)?/?$)", re.IGNORECASE)
        return [remote for remote, url in self._remotes.items() if not fork.search(url)]

    @cached_property
    def _is_upstream(self) -> bool:
        return bool(self._head and (self._upstream_remotes or not self._remotes))

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _git(self, *arguments: str) -> str:
        command = [
            "git",
            "--literal-pathspecs",
            "-c",
            "core.fsmonitor=false",
            "-c",
            "log.showSignature=false",
            *arguments,
        ]
        environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
        try:
            done = subprocess.run(
                command, cwd=self.root, env=environment, capture_output=True, encoding="utf-8", errors="replace"
            )
        except FileNotFoundError:
            raise RecordError("is a git checkout, and git is not installed") from None
        if done.returncode:
            raise RecordError(f"git cannot read the checkout: {done.stderr.strip()}")
        return done.stdout


class Checkouts:
    """Finds the checkout that a file belongs to."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._found: dict[Path, Checkout | None] = {}

    def around(self, path: Path) -> Checkout | None:
        return next(filter(None, map(self._at, path.parents)), None)

    def of(self, path: Path) -> Checkout | None:
        """The one that holds the file; else the only one beside it, or in the folder that was named."""
        if checkout := self.around(path):
            return checkout
        roots = {file.parents[2] for file in self._tree.paths if file.parent.parent.name == _PROBLEMS}
        if self._tree.on_disk(path):
            roots |= {folder.parent for folder in path.parent.glob(f"*/{_PROBLEMS}")}
        nearby = list(filter(None, map(self._at, roots)))
        return nearby[0] if len(nearby) == 1 else None

    def _at(self, root: Path) -> Checkout | None:
        if root not in self._found:
            is_checkout = any(self._tree.files_in(root / _PROBLEMS / f"level{level}") for level in range(1, 5))
            self._found[root] = Checkout(self._tree, root) if is_checkout else None
        return self._found[root]
