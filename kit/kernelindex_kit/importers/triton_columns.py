"""Telling a Triton report's x values from its results.

Triton writes the x values first and then one column for each provider, and does not mark where they meet. Its recent
versions add the plot's y label to each provider: “Triton (GB/s)”. People add columns of their own. A column whose
title and place leave a doubt is called unclear, and the user is asked: a setting or a score can look like any time.
"""

import re
from collections import Counter
from dataclasses import replace

from kernelindex_kit.importers.columns import Column, ColumnRole
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.table import Table, is_number, number
from kernelindex_kit.importers.triton_titles import ROW_NUMBERS, Title
from kernelindex_kit.importers.units import metric_of, unit_named, words_of

_NAMING = {"provider", "implementation", "impl", "kernel", "backend", "method", "name", "variant", "library"}
_DERIVED = {"speedup", "slowdown", "vs", "%", "pct", "percent", "utilization", "utilisation", "efficiency"}
# “Speed-up”, or a unit of “(x)”.
_SPEEDUP = re.compile(r"speed.up|[(\[][x\N{MULTIPLICATION SIGN}][)\]]")
_STATISTIC = re.compile(r"std|stdev|stddev|sd|var|variance|min|max|p\d\d|q\d|ci|iqr|noise|err|error|diff|delta")
# Numbers that are neither sizes nor measures of speed: settings, and figures of other kinds.
_OTHER_NUMBER = re.compile(
    r"p|prob|dropout|sparsity|density|eps|epsilon|alpha|beta|gamma|scale|temperature|ratio|rate|fraction|factor"
    r"|occupancy|accuracy|score|power|energy|intensity"
)
# How `perf_report` saves a number, unless it is told otherwise.
_TRITONS_NUMBER = re.compile(r"\d+\.\d{6}")


def read_columns(table: Table, options: Options) -> dict[int, Column]:
    """Every one of the table's columns, by position."""
    titles = [Title(text) for text in table.header]
    columns: list[Column] = []
    for position, title in enumerate(titles):
        if answer := options.columns.get(title.text):
            column = _answered(title, answer)
        else:
            column = _RoleGuess(table, titles, position, before=columns).column()
        if column.role == ColumnRole.RESULT and not column.unit:
            column = _with_unit(column, title, unit_named(options.unit) or "")
        columns.append(column)

    columns = _parted_by_pass(columns)
    counts = Counter(_measured_thing(column) for column in columns if column.role == ColumnRole.RESULT)
    checked = {}
    for position, column in enumerate(columns):
        is_answered = column.title in options.columns
        checked[position] = column if is_answered else _checked_against_others(column, columns, counts)
    return checked


def _answered(title: Title, answer: str) -> Column:
    if answer in (ColumnRole.X, ColumnRole.NAME, ColumnRole.IGNORE):
        return Column(title.text, ColumnRole(answer), cause="you chose")
    return replace(_result(title), unit=unit_named(answer) or "")


def _result(title: Title) -> Column:
    return Column(title.text, ColumnRole.RESULT, provider="" if title.is_metric else title.line)


class _RoleGuess:
    """What one column's title, cells and place say of its role."""

    def __init__(self, table: Table, titles: list[Title], position: int, before: list[Column]) -> None:
        self.table = table
        self.titles = titles
        self.position = position
        # The columns to its left, whose roles are settled.
        self.before = before
        self.title = titles[position]
        self.cells = table.filled(position)
        self.values = [number(cell, "") for cell in self.cells if is_number(cell)]
        self.is_whole = bool(self.values) and all(value.is_integer() for value in self.values)
        self.has_words = bool(self.cells) and not any(is_number(cell) or cell[0].isdigit() for cell in self.cells)

    def column(self) -> Column:
        if self.position == 0 and self.title.text in ROW_NUMBERS:
            return self._ignored("it numbers the rows")
        if all(column.title in ROW_NUMBERS for column in self.before):
            return self._first()
        if not self.cells:
            return self._ignored("it is empty")
        is_last = self.position == len(self.titles) - 1
        follows_a_result = any(column.role == ColumnRole.RESULT for column in self.before)
        if is_last or follows_a_result:
            return self._among_the_results()
        return self._before_any_result()

    def _first(self) -> Column:
        title = self.title
        # An amount of memory may well be the size of the work.
        metrics = title.metrics | {metric_of(unit) for unit in title.units}
        is_measure = title.is_metric and metrics != {"memory"}
        is_provider = title.is_provider and not title.is_size
        if self.values and (is_measure or is_provider) and not title.is_plain_size:
            return self._unclear("it looks like a result, but Triton writes the x value first")
        return self._x()

    def _before_any_result(self) -> Column:
        """No result has been seen yet, so this is another x value or the first result."""
        title = self.title
        if not self.values:
            return self._among_the_results() if title.is_provider and not self.has_words else self._x()
        if self._comes_before_the_labelled():
            return self._x()
        if self.is_whole and title.is_plain_size:
            return self._x()
        if title.units or title.metrics or title.is_provider or (title.timed_pass and not self.is_whole):
            return self._among_the_results()
        if self._is_measured_by_triton() and self._rows_are_told_apart():
            return self._among_the_results()
        return self._unclear("it could be an x value or a result")

    def _among_the_results(self) -> Column:
        """This is a result, or something that a person added."""
        title = self.title
        words = title.words
        if self.has_words:
            if len(set(self.cells)) > 1 and not self._rows_are_told_apart():
                return self._unclear("it follows the results, but is needed to tell the rows apart")
            return self._ignored("it holds remarks")
        if self._is_derived():
            return self._ignored("it is derived from the results")
        # After a dot it is a function's name, as in “torch.std”.
        if words and _STATISTIC.fullmatch(words[-1]) and f".{words[-1]}" not in title.line:
            return self._unclear("it may be a statistic of the results")
        if words and _OTHER_NUMBER.fullmatch(words[-1]) and not title.is_provider:
            return self._unclear("it may be a setting, or a figure that is no measure of speed")
        is_amount = not title.metrics and any(metric_of(unit) == "memory" or unit == "flops" for unit in title.units)
        if is_amount and (title.is_size or title.is_metric):
            return self._unclear("it could be the size of the work or a result")
        is_result = title.units or title.metrics or title.timed_pass or (title.is_provider and not title.is_size)
        if self.is_whole and (title.is_plain_size or not is_result):
            return self._unclear("it holds only whole numbers, so it could be a size or a result")
        if not (is_result or self._is_placed_as_a_result()):
            return self._unclear("it could be an implementation, or a figure that was added to the results")
        return _result(title)

    def _is_placed_as_a_result(self) -> bool:
        """People add their own columns at the end, and do not write them as Triton does."""
        is_the_only_one = all(
            column.role in (ColumnRole.X, ColumnRole.NAME, ColumnRole.IGNORE) for column in self.before
        )
        is_followed = any(title.is_provider and not title.units for title in self.titles[self.position + 1 :])
        return is_the_only_one or is_followed or self._is_written_by_triton()

    def _is_written_by_triton(self) -> bool:
        return bool(self.values) and all(_TRITONS_NUMBER.fullmatch(cell) for cell in self.cells if is_number(cell))

    def _is_measured_by_triton(self) -> bool:
        """Triton pads a setting to six decimals, as in 0.125000. Measurements fill them, and differ from row to row."""
        fills_them = any(not cell.endswith("00") for cell in self.cells if is_number(cell))
        return self._is_written_by_triton() and fills_them and len(set(self.values)) > 1

    def _comes_before_the_labelled(self) -> bool:
        """Where Triton has labelled every provider alike, the columns before them are its x values."""
        if self.title.units or self.title.metrics or (self.title.is_provider and not self.is_whole):
            return False
        rest = self.titles[self.position + 1 :]
        labelled = [title for title in rest if title.line != title.text]
        if not labelled or any(title.is_metric for title in labelled):
            return False
        are_the_last_columns = labelled == rest[-len(labelled) :]
        if not are_the_last_columns:
            return False
        is_setting = self.is_whole or self.title.is_size or self._is_written_by_triton()
        return is_setting and len({title.label for title in labelled}) == 1

    def _is_derived(self) -> bool:
        """Whether it is computed from other columns: a speed-up, a ratio, a difference or a statistic."""
        text = self.title.text.lower()
        if _DERIVED.intersection(words_of(text)) or _SPEEDUP.search(text):
            return True
        words = self.title.words
        others = [title.words for title in self._other_results()]
        numerator, slash, denominator = self.title.line.partition("/")
        if slash and words and Title(numerator).words in others and Title(denominator).words in others:
            return True
        if words == ["diff"] or self.title.line.endswith(("-min", "-max")):
            return True
        # “Triton std” is a statistic only beside “Triton”: alone, it may be a kernel that computes one.
        rest = [word for word in words if not _STATISTIC.fullmatch(word) and word not in ("dev", "ratio")]
        return rest != words and rest in others

    def _other_results(self) -> list[Title]:
        x_values = {column.title for column in self.before if column.role == ColumnRole.X}
        return [title for title in self.titles if title != self.title and title.text not in x_values]

    def _rows_are_told_apart(self) -> bool:
        """Whether no two rows have the same x values and names, in the columns before this one."""
        key_roles = (ColumnRole.X, ColumnRole.NAME)
        key_positions = [position for position, column in enumerate(self.before) if column.role in key_roles]
        keys = set()
        for _, cells in self.table.rows:
            keys.add(tuple(cells[position] for position in key_positions))
        return len(keys) == len(self.table.rows)

    def _x(self) -> Column:
        return Column(self.title.text, ColumnRole.X)

    def _ignored(self, cause: str) -> Column:
        return Column(self.title.text, ColumnRole.IGNORE, cause=cause)

    def _unclear(self, cause: str) -> Column:
        return Column(self.title.text, ColumnRole.UNCLEAR, cause=cause)


def _with_unit(column: Column, title: Title, option: str) -> Column:
    """The column with its title's unit, or else the one that the user gave. It is unclear if that unit is in doubt."""
    unit = next(iter(title.units), option)
    if len(title.units) > 1:
        cause = "its title has several units"
    elif title.units and unit != option and not title.ends_in_its_unit:
        cause = "its title has a word that may be its unit"
    elif title.has_unknown_unit:
        cause = "its unit is not one of time, memory or throughput that the index knows"
    elif unit and title.metrics and metric_of(unit) not in title.metrics:
        cause = f"its title says {min(title.metrics)}, and its unit would be one of {metric_of(unit)}"
    else:
        return replace(column, unit=unit)
    return replace(column, role=ColumnRole.UNCLEAR, cause=cause)


def _parted_by_pass(columns: list[Column]) -> list[Column]:
    """A forward and a backward pass are different work, so neither beats the other."""
    passes = {column.title: Title(column.title).timed_pass for column in columns if column.role == ColumnRole.RESULT}
    # Ignored columns count too: one may be published from the same file later, and the workloads must not change then.
    left_out = {Title(column.title).timed_pass for column in columns if column.role == ColumnRole.IGNORE} - {""}
    if len({*passes.values(), *left_out}) < 2:
        return columns
    return [replace(column, timed_pass=passes.get(column.title, "")) for column in columns]


def _checked_against_others(column: Column, columns: list[Column], counts: Counter[tuple[str, ...]]) -> Column:
    """The column as it was guessed, unless the rest of the table puts that in doubt."""
    results = [other for other in columns if other.role == ColumnRole.RESULT]
    providers = [other for other in results if other.provider]
    results_name_providers = any(Title(other.title).is_provider for other in results)
    if column.role == ColumnRole.X and results and not results_name_providers and column.title.lower() in _NAMING:
        return replace(column, role=ColumnRole.UNCLEAR, cause="it could be a setting or the implementations' names")
    if column.role != ColumnRole.RESULT:
        return column
    if providers and not column.provider:
        # “gpu_ms” beside “cpu_ms” may be the very result that the file is for.
        role = ColumnRole.UNCLEAR if column.unit in {other.unit for other in providers} else ColumnRole.IGNORE
        return replace(column, role=role, cause="it does not say which implementation it measured")
    if counts[_measured_thing(column)] > 1:
        return replace(
            column, role=ColumnRole.UNCLEAR, cause="another column has its unit and seems to be the same kernel"
        )
    return column


def _measured_thing(column: Column) -> tuple[str, ...]:
    """The same for “Triton mean” and “Triton median”, which must not be ranked against each other."""
    return column.unit, column.timed_pass, *Title(column.title).words
