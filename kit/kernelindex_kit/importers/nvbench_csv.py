"""NVBench's CSV: one row for each state, and a column wherever some state first had an axis or a summary."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import partial

from kernelindex_kit.importers.columns import Column, ColumnRole
from kernelindex_kit.importers.nvbench import state_bundle
from kernelindex_kit.importers.reading import Options, convert_rows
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
_COUNTS = {"samples", "noise", "batch", "bwutil", "bwpeak", "hbwpeak", "loadeff", "storeeff", "l1hitrate", "l2hitrate"}
_SUFFIXES = ("(pow2)", "(sec)", "(bytes)", "(elem/sec)", "(bytes/sec)", "(%)")


def recognises(table: Table) -> bool:
    titles = set(_titles(table))
    return {"benchmark", "skipped"} <= titles or bool(_TIMES.keys() & titles and titles & set(_FIXED))


def read_columns(table: Table, options: Options) -> dict[int, Column]:
    """The axes and a benchmark's own summaries, by place. NVBench's own columns have one meaning."""
    if not _is_as_written(_titles(table)):
        return {}
    return {
        at: _column(table, at, options.columns.get(table.header[at], ""))
        for at, title in enumerate(_titles(table))
        if title and title not in (*_FIXED, *_COUNTS) and not title.endswith(_SUFFIXES)
    }


def read_nvbench_csv(
    table: Table, columns: dict[int, Column], options: Options, skipped: Counter[str]
) -> Iterator[Bundle]:
    titles = _titles(table)
    if not _is_as_written(titles):
        raise RecordError(
            "is NVBench CSV, whose Samples and Noise are known only by their places. Keep its columns as NVBench wrote"
            " them: Benchmark, Device, Device Name, the axes, Skipped and then the times"
        )
    axes = [at for at, column in columns.items() if column.role == ColumnRole.X]
    table.check_decimal_marks([*axes, *(at for at, title in enumerate(titles) if title in ("samples", *_TIMES))])
    options.require(columns.values(), date=True)
    return convert_rows(table.rows, partial(_bundle, table, titles, axes, options), skipped)


def _titles(table: Table) -> list[str]:
    plain = (
        unicodedata.normalize("NFKC", title).lower().replace("_", " ").replace("(", " (") for title in table.header
    )
    return [" ".join(title.split()) for title in plain]


def _is_as_written(titles: list[str]) -> bool:
    if tuple(titles[:3]) != _FIXED[:3] or "skipped" not in titles:
        return False
    return not _TIMES.keys() & titles[: titles.index("skipped")]


def _column(table: Table, at: int, answer: str) -> Column:
    """The axes of a second benchmark come after the first one's summaries, where nothing marks them."""
    titles, title = _titles(table), table.header[at]
    axis = Column(title, ColumnRole.X)
    if answer == ColumnRole.X:
        return axis
    if answer == ColumnRole.IGNORE:
        return Column(title, ColumnRole.IGNORE, cause="you chose")
    if answer:
        return Column(title, ColumnRole.UNCLEAR, cause="an NVBench column can only be an x value or be ignored")
    name, is_skipped = titles.index("benchmark"), titles.index("skipped")
    filled = [cells for _, cells in table.rows if cells[at]]
    if at < is_skipped or f"{titles[at]} (pow2)" in titles:
        return axis
    # All the first benchmark's axes come before Skipped, and tell its states apart.
    states = [tuple(cells[:is_skipped]) for cells in filled if cells[name] == table.rows[0][1][name]]
    if not filled or (states and len(set(states)) == len(states)):
        return Column(title, ColumnRole.IGNORE, cause="it is a summary that the benchmark adds")
    if any(_says_yes(cells[is_skipped]) or not is_number(cells[at]) for cells in filled):
        return axis
    return Column(title, ColumnRole.UNCLEAR, cause="it could be an axis or a summary that the benchmark adds")


def _says_yes(cell: str) -> bool:
    return cell.lower() in ("yes", "true")


def _bundle(table: Table, titles: list[str], axes: list[int], options: Options, cells: list[str]) -> Bundle | str:
    name, _, device, is_skipped = (cells[titles.index(title)] for title in _FIXED)
    if not name:
        raise RecordError(Problem("must not be empty", "Benchmark"))
    if _says_yes(is_skipped):
        return "state that NVBench skipped"
    settings = {table.header[at]: setting(cells[at]) for at in axes if cells[at]}
    hardware = hardware_named(device) if device else None
    return state_bundle(name, settings, _figures(table, titles, cells), hardware, options)


def _figures(table: Table, titles: list[str], cells: list[str]) -> dict[str, float]:
    """By the JSON's tags. Titles repeat: “Samples” comes before its time, and “Noise” just after."""
    filled = [at for at, cell in enumerate(cells) if not is_blank(cell)]
    on_gpu = any(titles[at] == "gpu time (sec)" for at in filled)
    figures, samples = {}, None
    for at in filled:
        title = titles[at]
        if title == "samples":
            samples = _amount(cells[at], table.header[at])
        elif title == "batch":
            figures["nv/batch/sample_size"] = _amount(cells[at], table.header[at])
        elif title in _RATES and on_gpu:
            figures[_RATES[title]] = _amount(cells[at], table.header[at])
        elif title in _TIMES:
            kind = "batch" if title == "batch gpu (sec)" else "cold" if on_gpu else "cpu_only"
            clock = f"nv/{kind}/time/{_TIMES[title]}"
            figures[f"{clock}/mean"] = _amount(cells[at], table.header[at])
            if at + 1 in filled and titles[at + 1] == "noise":
                figures[f"{clock}/stdev/relative"] = _amount(cells[at + 1], table.header[at + 1])
            if samples:
                figures[f"nv/{kind}/sample_size"], samples = samples, None
    return figures


def _amount(cell: str, column: str) -> float:
    if (value := number(cell, column)) < 0:
        raise RecordError(Problem(f"must not be negative, as {cell} is", column))
    return value
