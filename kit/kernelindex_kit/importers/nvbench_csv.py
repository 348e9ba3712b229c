"""NVBench's CSV: one row for each state of each benchmark.

NVBench adds a column when a state first has an axis or a summary. So titles repeat, and a second benchmark's axes
come after the first one's results.
"""

import unicodedata
from collections.abc import Iterator
from functools import partial

from kernelindex_kit.importers.columns import Column, ColumnRole
from kernelindex_kit.importers.importer import InputFile, TableImporter, convert_rows
from kernelindex_kit.importers.nvbench import SKIPPED_STATE, state_bundle
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.table import Table, is_blank, is_number, number, setting
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem, RecordError

_FIXED = ("benchmark", "device", "device name", "skipped")
_TIMES = {"cpu time (sec)": "cpu", "gpu time (sec)": "gpu", "batch gpu (sec)": "gpu"}
_RATES = {
    "elem/s (elem/sec)": "nv/cold/bw/item_rate",
    "globalmem bw (bytes/sec)": "nv/cold/bw/global/bytes_per_second",
}
_OTHER_SUMMARIES = {
    "samples",
    "noise",
    "batch",
    "bwutil",
    "bwpeak",
    "hbwpeak",
    "loadeff",
    "storeeff",
    "l1hitrate",
    "l2hitrate",
}
_UNIT_SUFFIXES = ("(pow2)", "(sec)", "(bytes)", "(elem/sec)", "(bytes/sec)", "(%)")


def recognises(table: Table) -> bool:
    titles = set(_titles(table))
    if "benchmark" in titles and "skipped" in titles:
        return True
    # A file that was edited is still recognised, so that it is told what is wrong.
    return not titles.isdisjoint(_TIMES) and not titles.isdisjoint(_FIXED)


def read_columns(table: Table, options: Options) -> dict[int, Column]:
    """The axes and a benchmark's own summaries, by position. NVBench's own columns are left out."""
    titles = _titles(table)
    if not _is_as_written(titles):
        return {}
    columns = {}
    for position, title in enumerate(titles):
        is_nvbenchs_own = title in _FIXED or title in _OTHER_SUMMARIES or title.endswith(_UNIT_SUFFIXES)
        if not title or is_nvbenchs_own:
            continue
        if answer := options.columns.get(table.header[position]):
            columns[position] = _answered(table.header[position], answer)
        else:
            columns[position] = _inferred(table, titles, position)
    return columns


def read_nvbench_csv(table: Table, file: InputFile) -> Iterator[Bundle]:
    titles = _titles(table)
    if not _is_as_written(titles):
        raise RecordError(
            "is NVBench CSV, whose Samples and Noise are known only by their places. Keep its columns as NVBench wrote"
            " them: Benchmark, Device, Device Name, the axes, Skipped and then the times"
        )
    axes = [position for position, column in file.columns.items() if column.role == ColumnRole.X]
    figures = [position for position, title in enumerate(titles) if title == "samples" or title in _TIMES]
    table.check_decimal_marks(axes + figures)
    file.options.require(file.columns.values(), date=True)
    return convert_rows(table.rows, partial(_bundle, table, titles, axes, file.options), file.skipped)


def _titles(table: Table) -> list[str]:
    """In one spelling: `GPU_Time(sec)` gives `gpu time (sec)`."""
    titles = []
    for written in table.header:
        title = unicodedata.normalize("NFKC", written).lower()
        title = title.replace("_", " ").replace("(", " (")
        titles.append(" ".join(title.split()))
    return titles


def _is_as_written(titles: list[str]) -> bool:
    if tuple(titles[:3]) != _FIXED[:3] or "skipped" not in titles:
        return False
    before_skipped = titles[: titles.index("skipped")]
    return not any(title in _TIMES for title in before_skipped)


def _answered(title: str, answer: str) -> Column:
    if answer == ColumnRole.X:
        return Column(title, ColumnRole.X)
    if answer == ColumnRole.IGNORE:
        return Column(title, ColumnRole.IGNORE, cause="you chose")
    return Column(title, ColumnRole.UNCLEAR, cause="an NVBench column can only be an x value or be ignored")


def _inferred(table: Table, titles: list[str], position: int) -> Column:
    """Whether a column is an axis or a summary. After Skipped, nothing marks which."""
    title = table.header[position]
    benchmark_position = titles.index("benchmark")
    skipped_position = titles.index("skipped")
    if position < skipped_position or f"{titles[position]} (pow2)" in titles:
        return Column(title, ColumnRole.X)

    summary = Column(title, ColumnRole.IGNORE, cause="it is a summary that the benchmark adds")
    rows = [cells for _, cells in table.rows if cells[position]]
    if not rows:
        return summary
    # All the first benchmark's axes come before Skipped. If they tell its states apart, this is not one of them.
    _, first_row = table.rows[0]
    first_benchmark = first_row[benchmark_position]
    states = [tuple(cells[:skipped_position]) for cells in rows if cells[benchmark_position] == first_benchmark]
    if states and len(set(states)) == len(states):
        return summary
    # A summary is a number, and a skipped state has none.
    if any(_says_yes(cells[skipped_position]) or not is_number(cells[position]) for cells in rows):
        return Column(title, ColumnRole.X)
    return Column(title, ColumnRole.UNCLEAR, cause="it could be an axis or a summary that the benchmark adds")


def _says_yes(cell: str) -> bool:
    return cell.lower() in ("yes", "true")


def _bundle(table: Table, titles: list[str], axes: list[int], options: Options, cells: list[str]) -> Bundle | str:
    name = cells[titles.index("benchmark")]
    device = cells[titles.index("device name")]
    if not name:
        raise RecordError(Problem("must not be empty", "Benchmark"))
    if _says_yes(cells[titles.index("skipped")]):
        return SKIPPED_STATE
    settings = {table.header[position]: setting(cells[position]) for position in axes if cells[position]}
    hardware = hardware_named(device) if device else None
    return state_bundle(name, settings, _figures(table, titles, cells), hardware, options)


def _figures(table: Table, titles: list[str], cells: list[str]) -> dict[str, float]:
    """By the JSON's tags. Titles repeat: “Samples” comes before its time, and “Noise” just after."""

    def amount_at(position: int) -> float:
        return _amount(cells[position], table.header[position])

    filled = [position for position, cell in enumerate(cells) if not is_blank(cell)]
    on_gpu = any(titles[position] == "gpu time (sec)" for position in filled)
    figures = {}
    samples = None
    for position in filled:
        title = titles[position]
        if title == "samples":
            samples = amount_at(position)
        elif title == "batch":
            figures["nv/batch/sample_size"] = amount_at(position)
        elif title in _RATES and on_gpu:
            figures[_RATES[title]] = amount_at(position)
        elif title in _TIMES:
            kind = _kind_of(title, on_gpu)
            prefix = f"nv/{kind}/time/{_TIMES[title]}"
            figures[f"{prefix}/mean"] = amount_at(position)
            if position + 1 in filled and titles[position + 1] == "noise":
                figures[f"{prefix}/stdev/relative"] = amount_at(position + 1)
            if samples:
                figures[f"nv/{kind}/sample_size"] = samples
                samples = None
    return figures


def _kind_of(time_title: str, on_gpu: bool) -> str:
    if time_title == "batch gpu (sec)":
        return "batch"
    return "cold" if on_gpu else "cpu_only"


def _amount(cell: str, column: str) -> float:
    value = number(cell, column)
    if value < 0:
        raise RecordError(Problem(f"must not be negative, as {cell} is", column))
    return value


IMPORTER = TableImporter("NVBench CSV", recognises, read_nvbench_csv, read_columns)
