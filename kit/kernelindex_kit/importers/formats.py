"""Recognising what a file holds, and handing it to its importer."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import orjson

from kernelindex_kit.importers import (
    kernelbench_baseline,
    kernelbench_eval,
    liger,
    nvbench,
    nvbench_csv,
    trace,
    triton_columns,
    triton_report,
)
from kernelindex_kit.importers.catalog import read_catalog
from kernelindex_kit.importers.documents import Placed, json_documents, with_lines, yaml_documents
from kernelindex_kit.importers.kernelbench_checkout import NO_CHECKOUT, Checkout, Checkouts
from kernelindex_kit.importers.limits import MOST_UNPACKED_BYTES, MOST_UPLOAD_CELLS, OverLimit
from kernelindex_kit.importers.reading import MissingOptions, Options, Reading, convert_rows
from kernelindex_kit.importers.table import Table, read_table
from kernelindex_kit.importers.timers import UNKNOWN_TIMER_REMARK, has_unknown_timer
from kernelindex_kit.importers.trace_companions import Companions, is_companion
from kernelindex_kit.importers.tree import Tree
from kernelindex_kit.policy.hardware import card_of, unknown_card_remark
from kernelindex_kit.records.bundle import Bundle, parse_bundle
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import Problem, RecordError, field_path

BASELINES = "KernelBench baselines"
TRITON = "Triton perf_report CSV"

_UNKNOWN = (
    "is in no known format: a bundle, a catalog export, KernelBench results, FlashInfer-Bench or SOL-ExecBench "
    "traces, NVBench JSON or CSV, or Liger-Kernel or Triton perf_report CSV"
)
# In a folder, a file with one of the first must be understood, and one with one of the second is read if it can be.
_DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv"}
_TEXT_SUFFIXES = {".txt", ".tsv", ".zip", ".tar", ".tgz", ""}
_COMPANION_NAMES = {"generation_config.yaml", "pass_at_k_results.json", "config.json"}
_CATALOG = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(table|row)"\s*:')
_YAML = re.compile(r"(\s*#.*\n)*+\s*(---|%YAML|(- )?[a-z]+:\s)")

_Importer = Callable[[Counter[str]], Iterable[Record]]


def read_path(path: Path, options: Options, *, untrusted: bool = False) -> Iterator[Reading]:
    """One reading for each file or checkout that holds results. Errors come only from iterating its `records`.

    With `untrusted`, the upload limits apply; nothing outside `path` is looked at, no link is followed and git is not
    run; and catalog exports and KernelBench baselines, which speak for a source, are refused.
    """
    try:
        tree = Tree(path, untrusted=untrusted)
    except (RecordError, OSError) as error:
        refusal = error if isinstance(error, RecordError) else RecordError(f"cannot be read: {error.strerror}")
        return iter([_refused("upload" if untrusted else str(path), refusal)])
    return _Reader(tree, options).readings()


class _Reader:
    def __init__(self, tree: Tree, options: Options) -> None:
        self._tree = tree
        self._options = options
        self._checkouts = Checkouts(tree)
        self._companions = Companions(tree)
        self._baselines: dict[Checkout, dict[Path, Any]] = {}
        self._alone = len(tree.paths) == 1
        self._has_results = False

    def readings(self) -> Iterator[Reading]:
        tree = self._tree
        for path in tree.paths:
            suffix = _plain_name(path).suffix.lower()
            if not (self._alone or suffix in _DATA_SUFFIXES | _TEXT_SUFFIXES):
                continue
            is_data = suffix in _DATA_SUFFIXES and path.name not in _COMPANION_NAMES
            expected = self._alone or (is_data and (not self._checkouts.around(path) or _is_kernelbench_result(path)))
            try:
                if reading := self._read(path, expected):
                    yield reading
            except RecordError as error:
                if expected or isinstance(error, OverLimit) or suffix in (".zip", ".tar", ".tgz"):
                    self._has_results = True
                    yield _refused(tree.name(path), error)
        for checkout, files in self._baselines.items():
            name = tree.name(next(iter(files)) if self._alone else checkout.root)
            yield _reading(name, BASELINES, partial(self._read_baselines, checkout, files))
        if not self._has_results:
            yield _refused("upload" if tree.untrusted else tree.name(tree.root), RecordError("holds no results"))

    def _read(self, path: Path, expected: bool) -> Reading | None:
        name = self._tree.name(path)
        if _CATALOG.match(self._tree.head(path)):
            self._has_results = True
            if self._tree.untrusted:
                return _refused(name, RecordError("is a catalog export, which only the index's operators can ingest"))
            return read_catalog(name, self._catalog_rows(path))
        text, suffix = self._tree.data(path), _plain_name(path).suffix.lower()
        if not text.strip():
            raise RecordError("is empty")
        is_table = suffix in (".csv", ".tsv")
        if suffix in (".yaml", ".yml") or (not is_table and _YAML.match(text)):
            return _located(self._read_documents(path, yaml_documents(text), expected), text)
        if not is_table and (suffix in _DATA_SUFFIXES or text.lstrip()[0] in "{["):
            return _located(self._read_documents(path, json_documents(text), expected), text)
        table = read_table(text, MOST_UPLOAD_CELLS if self._tree.untrusted else MOST_UNPACKED_BYTES)
        if table and (reading := self._read_table(path, table, expected)):
            return reading
        raise RecordError("has no header above rows of numbers, so it holds no results" if is_table else _UNKNOWN)

    def _read_table(self, path: Path, table: Table, expected: bool) -> Reading | None:
        options = self._options
        if liger.recognises(table):
            return self._found(path, "Liger-Kernel CSV", partial(liger.read_liger, table, options))
        if nvbench_csv.recognises(table):
            axes = nvbench_csv.read_columns(table, options)
            reading = self._found(path, "NVBench CSV", partial(nvbench_csv.read_nvbench_csv, table, axes, options))
            return replace(reading, columns=list(axes.values()))
        # Any table of numbers looks like a Triton report, so a file that may be something else is left alone.
        if not expected:
            return None
        columns = triton_columns.read_columns(table, options)
        read = partial(triton_report.read_report, table, columns, _plain_name(path).stem, options)
        return replace(self._found(path, TRITON, read), columns=[column for column in columns if column.title])

    def _read_documents(self, path: Path, documents: Iterator[Placed], expected: bool) -> Reading | None:
        place, first = next(documents, (None, None))
        if not first:
            raise RecordError("holds no results")
        if not isinstance(first, dict):
            raise RecordError(_UNKNOWN)
        options, rows = self._options, chain([(place, first)], documents)
        if is_companion(first):
            if self._alone:
                raise RecordError("holds no results: it is a definition or a solution, which goes beside its traces")
            return None
        if _is_sol_summary(first):
            if self._alone:
                raise RecordError("is SOL-ExecBench's summary, which names no workload or GPU: give its whole folder")
            return None
        if trace.recognises(first):
            return self._read_traces(path, rows)
        if first.keys() & {"run", "protocol", "implementation", "operation"}:
            return self._found(path, "bundle", partial(convert_rows, rows, parse_bundle))
        if "apiVersion" in first:
            raise RecordError("is one manifest, not a bundle: an object with at least run, protocol and environment")
        if nvbench.recognises(first):
            read = partial(nvbench.read_nvbench, _only(first, documents), options)
            return self._found(path, "NVBench JSON", read)
        if kernelbench_eval.recognises(first):
            checkout = self._checkouts.of(path)
            read = partial(
                kernelbench_eval.read_evaluation, _only(first, documents), path, self._tree, checkout, options
            )
            return self._found(path, "KernelBench evaluation", read)
        if expected and kernelbench_baseline.recognises(first):
            return self._note_baseline(path, _only(first, documents))
        raise RecordError(_UNKNOWN)

    def _read_traces(self, path: Path, rows: Iterator[Placed]) -> Reading:
        workloads = []
        for place, document in rows:
            workloads.append((place, document))
            if not trace.is_workload(document):
                read = partial(trace.read_traces, chain(workloads, rows), path, self._companions, self._options)
                return self._found(path, "traces", read)
        reading = Reading(self._tree.name(path), "workloads", (), Counter({trace.NO_EVALUATION: len(workloads)}))
        if self._alone:
            self._has_results = True
            reading.records = _raising(
                RecordError(f"holds no results, only workloads ({len(workloads)}) with no evaluation")
            )
        return reading

    def _note_baseline(self, path: Path, document: Any) -> Reading | None:
        self._has_results = True
        if self._tree.untrusted:
            cause = (
                "holds KernelBench baseline timings, which only the index's operators can ingest, with their checkout"
            )
        elif checkout := self._checkouts.of(path):
            self._baselines.setdefault(checkout, {})[path] = document
            return None
        else:
            cause = NO_CHECKOUT
        return replace(_refused(self._tree.name(path), RecordError(cause)), format=BASELINES)

    def _read_baselines(self, checkout: Checkout, files: dict[Path, Any], skipped: Counter[str]) -> Iterator[Record]:
        for path, document in files.items():
            try:
                yield from kernelbench_baseline.read_baseline(document, path, checkout, self._options, skipped)
            except MissingOptions:
                raise
            except RecordError as error:
                file = "" if self._alone else f"{path.parent.name}/{path.name}"
                raise RecordError(*(replace(p, path=field_path([file, p.path])) for p in error.problems)) from None

    def _found(self, path: Path, format: str, read: _Importer) -> Reading:
        self._has_results = True
        return _reading(self._tree.name(path), format, read)

    def _catalog_rows(self, path: Path) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(self._tree.lines(path), 1):
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                try:
                    yield number, orjson.loads(line)
                except orjson.JSONDecodeError as error:
                    raise RecordError(Problem(f"is not valid JSON: {error.msg}", line=number)) from None


def _remarks(bundle: Bundle) -> Iterator[str]:
    card = card_of(bundle.environment.spec["hardware"])
    if not card.known:
        yield unknown_card_remark(card)
    if has_unknown_timer(bundle.protocol):
        yield UNKNOWN_TIMER_REMARK


def _reading(name: str, format: str, read: _Importer) -> Reading:
    skipped: Counter[str] = Counter()
    remarks: set[str] = set()

    def records() -> Iterator[Record]:
        for record in read(skipped):
            if isinstance(record, Bundle):
                remarks.update(_remarks(record))
            yield record

    return Reading(name, format, records(), skipped, remarks)


def _located(reading: Reading | None, text: str) -> Reading | None:
    def records(given: Iterable[Record]) -> Iterator[Record]:
        try:
            yield from given
        except RecordError as error:
            raise with_lines(error, text) from None

    return reading and replace(reading, records=records(reading.records))


def _refused(name: str, error: RecordError) -> Reading:
    return Reading(name, "unknown", _raising(error))


def _raising(error: RecordError) -> Iterator[Record]:
    yield from ()
    raise error


def _only(first: Any, rest: Iterator[Placed]) -> Any:
    if next(rest, None):
        raise RecordError("holds several reports in a row; give each a file of its own")
    return first


def _plain_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".zst") else path


def _is_sol_summary(entry: dict[str, Any]) -> bool:
    """`summary.json` only repeats the times of the traces in the folders beside it."""
    return {"problem", "latencies_ms"} <= entry.keys()


def _is_kernelbench_result(path: Path) -> bool:
    """A checkout holds other JSON and YAML too, which is no concern of the index."""
    return path.name.startswith(("baseline_time", "eval_results"))
