"""The CSV that Triton's `perf_report` saves: the x values' columns, then one column for each provider."""

from collections.abc import Iterator
from typing import cast

from kernelindex_kit.importers.columns import Column, ColumnRole
from kernelindex_kit.importers.importer import InputFile, TableImporter, convert_rows
from kernelindex_kit.importers.name_only import bare_implementation, named_case, named_operation
from kernelindex_kit.importers.results import UNSPECIFIED, also_known_as, environment_of, figure_in, result_bundle
from kernelindex_kit.importers.table import Table, is_blank, is_number, number, setting
from kernelindex_kit.importers.triton_columns import read_columns
from kernelindex_kit.importers.triton_titles import ROW_NUMBERS, Title
from kernelindex_kit.importers.units import checked_unit
from kernelindex_kit.importers.unpacking import without_compression
from kernelindex_kit.policy.hardware import UNNAMED_CPU, hardware_named
from kernelindex_kit.policy.sources import TRITON_REPORT
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import Figure
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec
from kernelindex_kit.records.manifest import IMPLEMENTATION, PROTOCOL, WORKLOAD, Manifest

# The revision of the one implementation in a report whose columns are named after what they measure.
_UNNAMED = "kernel"


def read_report(table: Table, file: InputFile) -> Iterator[Bundle]:
    report = _Report(table, file)
    return convert_rows(report.cells(), report.convert, file.skipped)


class _Report:
    """Each cell of a column of results is one run."""

    def __init__(self, table: Table, file: InputFile) -> None:
        self.table = table
        self.columns = file.columns
        self.options = file.options
        self.name = without_compression(file.path).stem
        self.x_positions = self._positions(ColumnRole.X)
        self.name_positions = self._positions(ColumnRole.NAME)
        self._check()
        self.operation = named_operation("Triton perf_report", self.name)
        self.protocol = _protocol(table)
        self.revisions = [Title(title).revision for title in table.header]

    def _positions(self, *roles: ColumnRole) -> list[int]:
        return [position for position, column in self.columns.items() if column.role in roles]

    def _check(self) -> None:
        _check_header(self.table)
        self.table.check_decimal_marks(self._positions(ColumnRole.X, ColumnRole.RESULT, ColumnRole.UNCLEAR))
        if self.options.unit:
            checked_unit(self.options.unit)
        results = [self.columns[position] for position in self._positions(ColumnRole.RESULT)]
        lacks_a_unit = not all(column.unit for column in results)
        self.options.require(self.columns.values(), gpu=True, unit=lacks_a_unit, date=True)
        if not results:
            raise RecordError("has no column of results")
        _check_x_values(self.table, self.x_positions + self.name_positions)

    def cells(self) -> Iterator[tuple[int, tuple[list[str], int]]]:
        """Each cell as its row and its position, after its line. Ignored ones come too, to be counted as skipped."""
        positions = [
            position
            for position in self._positions(ColumnRole.RESULT, ColumnRole.IGNORE)
            if self.columns[position].title not in ROW_NUMBERS
        ]
        for line, row in self.table.rows:
            for position in positions:
                yield line, (row, position)

    def convert(self, cell: tuple[list[str], int]) -> Bundle | str:
        row, position = cell
        column = self.columns[position]
        if column.role == ColumnRole.IGNORE:
            return f"cell of “{column.title[:100]}”, which is {column.reading}"
        if is_blank(row[position]):
            return "cell with no value"
        measured = figure_in(number(row[position], column.title), column.unit, UNSPECIFIED)
        if measured["value"] <= 0:
            return "cell whose value is not above zero"

        workload = self._workload(row, column)
        names_in_row = [row[name_position] for name_position in self.name_positions]
        provider = " ".join([*names_in_row, column.provider]).strip()
        if names_in_row and provider:
            return self._bundle(measured, workload, provider, revision=provider.lower())
        by_title = self._bundle(measured, workload, provider, self.revisions[position])
        if provider:
            return by_title
        # An index may hold this cell already, as a run of an implementation that is named after its column.
        return also_known_as(self._bundle(measured, workload, provider, _UNNAMED), by_title)

    def _workload(self, row: list[str], column: Column) -> Manifest[WorkloadSpec]:
        settings = {self.columns[position].title: setting(row[position]) for position in self.x_positions}
        if column.timed_pass:
            settings.setdefault("pass", column.timed_pass)
        return named_case(self.operation, settings)

    def _bundle(self, measured: Figure, workload: Manifest[WorkloadSpec], provider: str, revision: str) -> Bundle:
        outcome = {
            "status": "passed",
            "observedAt": self.options.instant,
            "sourceNative": {"source": TRITON_REPORT, "benchmark": self.name[:200]},
            "measurements": [measured],
        }
        hardware = UNNAMED_CPU if "cpu" in provider.lower() else hardware_named(self.options.gpu)
        environment = environment_of(hardware)
        title = f"{self.name} · {provider}" if provider and provider != self.name else self.name
        implementation = IMPLEMENTATION.build(names.titled(title), bare_implementation(self.operation, revision))
        return result_bundle(outcome, self.operation, workload, implementation, self.protocol, environment)


def moved_to(bundle: Bundle, operation: Manifest[OperationSpec], protocol: Manifest[BenchmarkProtocol]) -> Bundle:
    """The same run as part of an earlier report, which is the one that has this operation and this protocol."""
    assert bundle.operation and bundle.workload and bundle.implementation
    name = bundle.operation.title
    workload = WORKLOAD.build(
        names.titled(operation.title + bundle.workload.title.removeprefix(name)),
        cast(WorkloadCase, {**bundle.workload.spec, "operationSpecDigest": operation.digest}),
    )
    implementation = IMPLEMENTATION.build(
        names.titled(operation.title + bundle.implementation.title.removeprefix(name)),
        {**bundle.implementation.spec, "operation": {"specDigest": operation.digest}},
    )
    outcome = {**bundle.run.spec, "sourceNative": {"source": TRITON_REPORT, "benchmark": operation.title}}
    return result_bundle(outcome, operation, workload, implementation, protocol, bundle.environment)


def _check_header(table: Table) -> None:
    for position, title in enumerate(table.header):
        # The first column may be pandas' row numbers, which have no title.
        if position > 0 and (not title or table.header.count(title) > 1):
            raise RecordError(f"column {position + 1} needs a name of its own in the header")


def _check_x_values(table: Table, positions: list[int]) -> None:
    for position in positions:
        numeric = any(is_number(cells[position]) for _, cells in table.rows)
        for line, cells in table.rows:
            if cells[position].lower() in ("", "total", "average") or (numeric and not is_number(cells[position])):
                cause = f"must be an x value like the others, not “{cells[position][:50]}”"
                raise RecordError(Problem(cause, table.header[position], line))


def _protocol(table: Table) -> Manifest[BenchmarkProtocol]:
    """It holds a fingerprint of the report's numbers, which stays the same when rows or columns are reordered."""
    values = []
    for _, cells in table.rows:
        numbers = [repr(number(cell, "")) for cell in cells if is_number(cell)]
        values.append(sorted(numbers))
    notes = (
        "The file states no statistic, dtype, other dimensions or check of correctness, "
        f"so results are comparable only within it (report {names.fingerprint(sorted(values)):x})."
    )
    return PROTOCOL.build(
        names.titled("Triton perf_report"),
        {
            "harness": {"name": "triton.testing.perf_report"},
            "measurement": {"timer": "harness_reported", "primaryStatistic": UNSPECIFIED},
            "comparability": {"family": "triton_perf_report", "notes": notes},
        },
    )


IMPORTER = TableImporter("Triton perf_report CSV", lambda table: True, read_report, read_columns)
