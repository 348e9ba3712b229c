"""A copy of KernelBench: its problems, and what its history says of them."""

import re
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from kernelindex_kit.importers.git import Clone
from kernelindex_kit.importers.kernelbench_problem import KernelBenchProblem, read_problem, same_code
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.records.errors import RecordError

REPOSITORY = "https://github.com/ScalingIntelligence/KernelBench"
NO_CHECKOUT = (
    "needs its KernelBench checkout, since the same problem names have other sizes in other commits: "
    "keep the file inside the checkout that it was measured with, or put that checkout beside it"
)
_PROBLEMS = "KernelBench"
_BASELINE_SCRIPTS = ("scripts/generate_baseline_time.py", "scripts/generate_baseline_time_modal.py")
# Another repository on a public host is a fork. A remote anywhere else is taken for a mirror of KernelBench itself.
_FORK = re.compile(r"git(hub|lab)\.com[:/](?!ScalingIntelligence/KernelBench(\.git)?/?$)", re.IGNORECASE)


class Checkout:
    def __init__(self, tree: FileTree, root: Path) -> None:
        self.tree = tree
        self.root = root
        self.clone = Clone(tree, root)
        self._problems: dict[Path, KernelBenchProblem] = {}

    def level_folder(self, level: str) -> Path:
        return self.root / _PROBLEMS / level.removeprefix("level_")

    def problem(self, path: Path, level: int | None) -> KernelBenchProblem:
        if path not in self._problems:
            url = self._public_url(path)
            try:
                self._problems[path] = read_problem(self.tree.text(path), path.name, level=level, url=url)
            except RecordError as error:
                raise RecordError(f"{self.tree.name(path)}: {error}") from None
        return self._problems[path]

    def last_commit(self, path: Path) -> str:
        """The commit that last changed the file. Empty if the file is not committed as it stands."""
        if not self.clone.is_committed(path):
            return ""
        commit = self.clone.git("log", "-1", "--format=%H", "--", self.clone.relative(path)).strip()
        if self.clone.is_where_history_stops(commit):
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
        if not branches or not self.clone.git("for-each-ref", *branches):
            return True
        return bool(self.clone.git("for-each-ref", "--count=1", "--contains", commit, *branches))

    def could_cast(self, commit: str) -> bool:
        """Whether the baseline scripts of that commit could time in another precision than the problem's own."""
        return self.clone.ever_changed("precision", _BASELINE_SCRIPTS, until=commit)

    def had_several_timers(self, commit: str) -> bool:
        """The choice of timer came together with the flush of the L2 cache."""
        return self.clone.ever_changed("clear_l2_cache", ["src"], until=commit)

    def changed_since(self, commit: str) -> set[Path]:
        """The problems whose code is not what it was at that commit."""
        listed = self.clone.git("diff", "--name-status", "--no-renames", "-z", commit, "--", _PROBLEMS).split("\0")
        changed = set()
        # Each file is a letter, such as A for added or D for deleted, and then its name.
        for status, name in zip(listed[::2], listed[1::2], strict=False):
            if status == "D" or not name.endswith(".py"):
                continue
            path = self.root / name
            if status == "A" or not same_code(self.clone.git("show", f"{commit}:{name}"), self.tree.text(path)):
                changed.add(path)
        return changed

    def _public_url(self, path: Path) -> str:
        if not self._is_upstream or not self.clone.is_committed(path):
            return ""
        return f"{REPOSITORY}/blob/{self.clone.head}/{quote(self.clone.relative(path))}"

    @cached_property
    def _upstream_remotes(self) -> list[str]:
        return [remote for remote, url in self.clone.remotes.items() if not _FORK.search(url)]

    @cached_property
    def _is_upstream(self) -> bool:
        """Whether it is a clone of KernelBench itself. One with no remotes is taken to be."""
        if not self.clone.head:
            return False
        return bool(self._upstream_remotes) or not self.clone.remotes


class Checkouts:
    """Finds the checkout that a file belongs to."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._found: dict[Path, Checkout | None] = {}

    def around(self, path: Path) -> Checkout | None:
        for folder in path.parents:
            if checkout := self._at(folder):
                return checkout
        return None

    def of(self, path: Path) -> Checkout | None:
        """The one that holds the file; else the only one beside it, or in the folder that was named."""
        if checkout := self.around(path):
            return checkout
        roots = {file.parents[2] for file in self._tree.paths if file.parent.parent.name == _PROBLEMS}
        if self._tree.on_disk(path):
            roots |= {folder.parent for folder in path.parent.glob(f"*/{_PROBLEMS}")}
        nearby = [root for root in roots if self._at(root)]
        return self._at(nearby[0]) if len(nearby) == 1 else None

    def _at(self, root: Path) -> Checkout | None:
        if root not in self._found:
            is_checkout = any(self._tree.files_in(root / _PROBLEMS / f"level{level}") for level in range(1, 5))
            self._found[root] = Checkout(self._tree, root) if is_checkout else None
        return self._found[root]
