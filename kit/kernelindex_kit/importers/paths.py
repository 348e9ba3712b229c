"""Finding the result files under a path, and handing each to its importer."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, tee
from pathlib import Path
from typing import Any

from kernelindex_kit.importers import catalog, formats, kernelbench_baseline, trace
from kernelindex_kit.importers.documents import LocatedDocument, json_documents
from kernelindex_kit.importers.gpumode_checkout import ONLY_A_TASK, TaskFolders, is_competition
from kernelindex_kit.importers.gpumode_task import TASK_FILE
from kernelindex_kit.importers.importer import InputFile, ReportImporter, SequenceImporter, TableImporter
from kernelindex_kit.importers.kernelbench_checkout import NO_CHECKOUT, Checkout, Checkouts
from kernelindex_kit.importers.limits import MOST_UNPACKED_BYTES, MOST_UPLOAD_CELLS, OverLimit
from kernelindex_kit.importers.reading import Options, Reading
from kernelindex_kit.importers.table import Table, read_table
from kernelindex_kit.importers.timers import UNKNOWN_TIMER_REMARK, has_unknown_timer
from kernelindex_kit.importers.trace_companions import Companions, why_only_a_companion
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.importers.unpacking import without_compression
from kernelindex_kit.importers.yaml_documents import add_lines, yaml_documents
from kernelindex_kit.policy.hardware import card_of, unknown_card_remark
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import RecordError

# In a folder, a file with one of these suffixes is expected to hold results, so it is an error if it cannot be read.
_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv"}
# A file with one of these is read if it can be, and otherwise passed over. The rest are not opened.
_POSSIBLE_SUFFIXES = {".txt", ".tsv", ".zip", ".tar", ".tgz", ""}
_ARCHIVE_SUFFIXES = {".zip", ".tar", ".tgz"}
# Tools write these beside their results.
_NOT_RESULTS = {"generation_config.yaml", "pass_at_k_results.json", "config.json"}
# The format of a file of traces that have no evaluations.
_WORKLOADS = "workloads"
_YAML_START = re.compile(r"(\s*#.*\n)*+\s*(---|%YAML|(- )?[a-z]+:\s)")


def read_path(path: Path, options: Options, *, untrusted: bool = False) -> Iterator[Reading]:
    """One reading for each file or checkout that holds results. Errors come only from iterating its `records`.

    With `untrusted`, the upload limits apply; nothing outside `path` is looked at, no link is followed and git is not
    run; and catalog exports and KernelBench baselines, which speak for a source, are refused.
    """
    name = "upload" if untrusted else str(path)
    try:
        tree = FileTree(path, untrusted=untrusted)
    except RecordError as error:
        return iter([Reading.refused(name, error)])
    except OSError as error:
        return iter([Reading.refused(name, RecordError(f"cannot be read: {error.strerror}"))])
    return _Reader(tree, options).readings()


class _Reader:
    def __init__(self, tree: FileTree, options: Options) -> None:
        self._tree = tree
        self._options = options
        self._checkouts = Checkouts(tree)
        self._companions = Companions(tree)
        self._is_single_file = len(tree.paths) == 1
        # The timing files of one checkout make one reading, so they are gathered first.
        self._baselines: dict[Checkout, dict[Path, Any]] = {}
        # So do all the GPU MODE tasks.
        self._task_files: list[Path] = []

    def readings(self) -> Iterator[Reading]:
        has_results = False
        for reading in chain(self._read_files(), self._read_baselines(), self._read_tasks()):
            if reading.format != _WORKLOADS or self._is_single_file:
                has_results = True
            yield reading
        if not has_results:
            name = "upload" if self._tree.untrusted else self._tree.name(self._tree.root)
            yield Reading.refused(name, RecordError("holds no results"))

    def _read_files(self) -> Iterator[Reading]:
        for path in self._tree.paths:
            suffix = _suffix(path)
            if not self._is_single_file and suffix not in _DATA_SUFFIXES | _POSSIBLE_SUFFIXES:
                continue
            expected = self._expects_results(path)
            try:
                reading = self._read_file(path, expected)
            except RecordError as error:
                if expected or isinstance(error, OverLimit) or suffix in _ARCHIVE_SUFFIXES:
                    yield Reading.refused(self._tree.name(path), error)
                continue
            if reading:
                yield reading

    def _expects_results(self, path: Path) -> bool:
        if self._is_single_file:
            return True
        if _suffix(path) not in _DATA_SUFFIXES or path.name in _NOT_RESULTS:
            return False
        # A KernelBench checkout holds other JSON and YAML too, which is no concern of the index.
        if self._checkouts.around(path):
            return path.name.startswith(("baseline_time", "eval_results"))
        return True

    def _read_file(self, path: Path, expected: bool) -> Reading | None:
        """None for a file that gives no reading of its own."""
        if catalog.recognises(self._tree.head(path)):
            return self._read_catalog(path)
        text = self._tree.data(path)
        if not text.strip():
            raise RecordError("is empty")

        suffix = _suffix(path)
        is_csv = suffix in (".csv", ".tsv")
        if not is_csv:
            if suffix in (".yaml", ".yml") or _YAML_START.match(text):
                return _with_lines(self._read_documents(path, yaml_documents(text), expected), text)
            if suffix in _DATA_SUFFIXES or text.lstrip().startswith(("{", "[")):
                return _with_lines(self._read_documents(path, json_documents(text), expected), text)

        most_cells = MOST_UPLOAD_CELLS if self._tree.untrusted else MOST_UNPACKED_BYTES
        if table := read_table(text, most_cells):
            return self._read_table(path, table, expected)
        if is_csv:
            raise RecordError("has no header above rows of numbers, so it holds no results")
        raise RecordError(formats.UNKNOWN_FORMAT)

    def _read_catalog(self, path: Path) -> Reading:
        name = self._tree.name(path)
        if self._tree.untrusted:
            error = RecordError("is a catalog export, which only the index's operators can ingest")
            return Reading.refused(name, error)
        return catalog.read_catalog(name, catalog.parse_lines(self._tree.lines(path)))

    def _read_table(self, path: Path, table: Table, expected: bool) -> Reading | None:
        importer = _table_importer(table)
        if importer is formats.OTHER_TABLES and not expected:
            return None
        file = self._input_file(path)
        if importer.read_columns:
            file = replace(file, columns=importer.read_columns(table, self._options))
        reading = self._reading(file, importer.format, partial(importer.read, table, file))
        reading.columns = [column for column in file.columns.values() if column.title]
        return reading

    def _read_documents(self, path: Path, documents: Iterator[LocatedDocument], expected: bool) -> Reading | None:
        location, first = next(documents, (None, None))
        if not first:
            raise RecordError("holds no results")
        if not isinstance(first, dict):
            raise RecordError(formats.UNKNOWN_FORMAT)
        if path.name == TASK_FILE and first.keys() & {"files", "benchmarks"}:
            if self._is_single_file and self._tree.untrusted:
                raise RecordError(ONLY_A_TASK)
            self._task_files.append(path)
            return None
        if is_competition(first) and not self._is_single_file:
            return None
        if cause := why_only_a_companion(first):
            if self._is_single_file:
                raise RecordError(cause)
            return None

        documents = chain([(location, first)], documents)
        if trace.is_workload(first):
            documents, ahead = tee(documents)
            if count := trace.count_if_only_workloads(ahead):
                return self._read_workloads(path, count)

        file = self._input_file(path)
        for importer in formats.IMPORTERS:
            if isinstance(importer, SequenceImporter) and importer.recognises(first):
                return self._reading(file, importer.format, partial(importer.read, documents, file))
            if isinstance(importer, ReportImporter) and importer.recognises(first):
                return self._reading(file, importer.format, partial(importer.read, _only(documents), file))
        if "apiVersion" in first:
            raise RecordError("is one manifest, not a bundle: an object with at least run, protocol and environment")
        if expected and kernelbench_baseline.recognises(first):
            return self._gather_baseline(path, _only(documents))
        raise RecordError(formats.UNKNOWN_FORMAT)

    def _read_workloads(self, path: Path, count: int) -> Reading:
        """A data set of traces has such files beside its results. By itself, one is an error."""
        name = self._tree.name(path)
        reading = Reading(name, _WORKLOADS, records=())
        if self._is_single_file:
            error = RecordError(f"holds no results, only workloads ({count}) with no evaluation")
            reading = Reading.refused(name, error, format=_WORKLOADS)
        reading.skipped[trace.NO_EVALUATION] = count
        return reading

    def _gather_baseline(self, path: Path, document: Any) -> Reading | None:
        """Keep it for `_read_baselines`, or give the reading that refuses it."""
        if self._tree.untrusted:
            cause = kernelbench_baseline.OPERATORS_ONLY
        elif checkout := self._checkouts.of(path):
            self._baselines.setdefault(checkout, {})[path] = document
            return None
        else:
            cause = NO_CHECKOUT
        return Reading.refused(self._tree.name(path), RecordError(cause), format=kernelbench_baseline.FORMAT)

    def _read_baselines(self) -> Iterator[Reading]:
        for checkout, documents in self._baselines.items():
            file = self._input_file(self._tree.paths[0] if self._is_single_file else checkout.root)
            read = partial(kernelbench_baseline.read_baselines, documents, checkout, file)
            yield self._reading(file, kernelbench_baseline.FORMAT, read)

    def _read_tasks(self) -> Iterator[Reading]:
        """An upload's tasks are passed over, since a reference decides what is correct for everyone's runs."""
        if not self._tree.untrusted:
            yield from TaskFolders(self._tree).readings(self._task_files)

    def _input_file(self, path: Path) -> InputFile:
        return InputFile(path, self._options, self._tree, self._checkouts, self._companions)

    def _reading(self, file: InputFile, format: str, read: Callable[[], Iterable[Record]]) -> Reading:
        """`read` is called only once the records are asked for, so its errors come from them."""

        def records() -> Iterator[Record]:
            for record in read():
                if isinstance(record, Bundle):
                    file.remarks.update(_remarks_on(record))
                yield record

        return Reading(self._tree.name(file.path), format, records(), file.skipped, file.remarks)


def _suffix(path: Path) -> str:
    return without_compression(path).suffix.lower()


def _table_importer(table: Table) -> TableImporter:
    for importer in formats.IMPORTERS:
        if isinstance(importer, TableImporter) and importer.recognises(table):
            return importer
    return formats.OTHER_TABLES


def _only(documents: Iterator[LocatedDocument]) -> Any:
    _, document = next(documents)
    if next(documents, None):
        raise RecordError("holds several reports in a row; give each a file of its own")
    return document


def _remarks_on(bundle: Bundle) -> Iterator[str]:
    card = card_of(bundle.environment.spec["hardware"])
    if not card.known:
        yield unknown_card_remark(card)
    if has_unknown_timer(bundle.protocol):
        yield UNKNOWN_TIMER_REMARK


def _with_lines(reading: Reading | None, text: str) -> Reading | None:
    """The same reading, whose errors give the lines of the fields that they name."""
    if not reading:
        return None

    def records() -> Iterator[Record]:
        try:
            yield from reading.records
        except RecordError as error:
            raise add_lines(error, text) from None

    return replace(reading, records=records())
