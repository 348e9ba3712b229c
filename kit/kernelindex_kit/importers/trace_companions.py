"""Finding the definitions and solutions that traces name."""

from contextlib import suppress
from functools import cache, cached_property
from os.path import commonpath
from pathlib import Path
from typing import Any

from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.documents import json_documents
from kernelindex_kit.importers.solution import Solution, read_solution
from kernelindex_kit.importers.tree import Tree
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.manifest import Manifest

# Documents by their name and, for a solution, its definition's name.
_Index = dict[tuple[str, str | None], dict[Path, Any]]


def is_companion(document: dict[str, Any]) -> bool:
    """A definition or a solution."""
    return "name" in document and ("outputs" in document or "sources" in document)


class Companions:
    """The definitions and solutions in a tree, beside it, or in the `definitions` and `solutions` folders above it."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.definition = cache(self._definition)
        self._solutions: dict[tuple[Path, str, bool], Solution] = {}

    def _definition(self, trace: Path, name: str) -> Definition | None:
        found = self._nearest(trace, name, None)
        return Definition(found[1]) if found else None

    def solution(
        self, trace: Path, name: str, definition: str, operation: Manifest[OperationSpec], *, passes_destinations: bool
    ) -> Solution | None:
        if not (found := self._nearest(trace, name, definition)):
            return None
        path, document = found

        def sibling(name: str) -> str:
            source = path.parent / name
            inside = not Path(name).is_absolute() and ".." not in source.parts and "\0" not in name
            return self._tree.text(source) if inside and source in self._tree.files_in(source.parent) else ""

        key = (path, operation.digest, passes_destinations)
        if key not in self._solutions:
            self._solutions[key] = read_solution(
                document, operation, sibling=sibling, passes_destinations=passes_destinations
            )
        return self._solutions[key]

    def _nearest(self, trace: Path, name: str, definition: str | None) -> tuple[Path, Any] | None:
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
        tree = self._tree
        paths = {*tree.paths, *(tree.files_in(tree.root.parent) if tree.root.is_file() else ())}
        for folder in (tree.root, *tree.root.parents):
            if folder.name == "traces":
                paths.update(*(tree.files_under(folder.parent / kind) for kind in ("definitions", "solutions")))
        documents: _Index = {}
        for path in sorted(path for path in paths if path.suffix == ".json"):
            with suppress(RecordError):
                _, document = next(json_documents(tree.data(path)), (None, None))
                if isinstance(document, dict) and is_companion(document):
                    solves = str(document.get("definition")) if "sources" in document else None
                    documents.setdefault((str(document["name"]), solves), {})[path] = document
        return documents
