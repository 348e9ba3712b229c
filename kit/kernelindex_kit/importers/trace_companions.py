"""A trace's companions: the definition and the solution that it names, which are in files of their own."""

from contextlib import suppress
from functools import cache, cached_property, partial
from os.path import commonpath
from pathlib import Path
from typing import Any

from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.documents import json_documents
from kernelindex_kit.importers.solution import Solution, read_solution
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.manifest import Manifest

# Documents by their name and, for a solution, its definition's name.
_Index = dict[tuple[str, str | None], dict[Path, Any]]


def is_companion(document: dict[str, Any]) -> bool:
    """A definition or a solution."""
    return "name" in document and ("outputs" in document or "sources" in document)


def why_only_a_companion(document: dict[str, Any]) -> str:
    """For a file that belongs beside traces and has no results of its own, what to tell someone who gives only that."""
    if is_companion(document):
        return "holds no results: it is a definition or a solution, which goes beside its traces"
    # `summary.json` only repeats the times of the traces in the folders beside it.
    if "problem" in document and "latencies_ms" in document:
        return "is SOL-ExecBench's summary, which names no workload or GPU: give its whole folder"
    return ""


class Companions:
    """The definitions and solutions in a tree, beside it, or in the `definitions` and `solutions` folders above it."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self.definition = cache(self._definition)
        self._solutions: dict[tuple[Path, str, bool], Solution] = {}

    def _definition(self, trace: Path, name: str) -> Definition | None:
        found = self._nearest(trace, name, None)
        if not found:
            return None
        _, document = found
        return Definition(document)

    def solution(
        self, trace: Path, name: str, definition: str, operation: Manifest[OperationSpec], *, passes_destinations: bool
    ) -> Solution | None:
        found = self._nearest(trace, name, definition)
        if not found:
            return None
        path, document = found
        sibling = partial(self._text_under, path.parent)
        key = (path, operation.digest, passes_destinations)
        if key not in self._solutions:
            self._solutions[key] = read_solution(
                document, operation, sibling=sibling, passes_destinations=passes_destinations
            )
        return self._solutions[key]

    def _text_under(self, folder: Path, name: str) -> str:
        """Empty for a name that is no file there, or that leads out of the folder."""
        path = folder / name
        if Path(name).is_absolute() or ".." in path.parts or "\0" in name:
            return ""
        if path not in self._tree.files_in(path.parent):
            return ""
        return self._tree.text(path)

    def _nearest(self, trace: Path, name: str, definition: str | None) -> tuple[Path, Any] | None:
        """Of several with that name, the one that shares the most of its path with the trace."""
        found = self._documents.get((name, definition))
        if not found:
            return None
        nearness = {path: len(commonpath([trace, path])) for path in found}
        nearest = max(found, key=nearness.__getitem__)
        for other in found:
            if nearness[other] == nearness[nearest] and found[other] != found[nearest]:
                raise RecordError(f"“{name}” could be {self._tree.name(nearest)} or {self._tree.name(other)}")
        return nearest, found[nearest]

    @cached_property
    def _documents(self) -> _Index:
        documents: _Index = {}
        for path in self._json_files():
            with suppress(RecordError):
                _, document = next(json_documents(self._tree.data(path)), (None, None))
                if isinstance(document, dict) and is_companion(document):
                    solves = str(document.get("definition")) if "sources" in document else None
                    key = (str(document["name"]), solves)
                    documents.setdefault(key, {})[path] = document
        return documents

    def _json_files(self) -> list[Path]:
        tree = self._tree
        paths = set(tree.paths)
        if tree.root.is_file():
            paths.update(tree.files_in(tree.root.parent))
        for folder in (tree.root, *tree.root.parents):
            if folder.name == "traces":
                paths.update(tree.files_under(folder.parent / "definitions"))
                paths.update(tree.files_under(folder.parent / "solutions"))
        return sorted(path for path in paths if path.suffix == ".json")
