"""The CSV that Triton's `perf_report` saves: the x values' columns, then one column for each provider."""

from collections import Counter
from collections.abc import Iterator
from typing import cast

from kernelindex_kit.importers.columns import Column, ColumnRole
from kernelindex_kit.importers.outline import bare_implementation, named_case, named_operation
from kernelindex_kit.importers.reading import Options, convert_rows
from kernelindex_kit.importers.results import UNSPECIFIED, also_known_as, environment_of, figure_in, result_bundle
from kernelindex_kit.importers.table import Table, is_blank, is_number, number, setting
from kernelindex_kit.importers.triton_titles import ROW_NUMBERS, Title
from kernelindex_kit.importers.units import checked_unit
from kernelindex_kit.policy.hardware import UNNAMED_CPU, hardware_named
from kernelindex_kit.policy.sources import TRITON_REPORT
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.workload import WorkloadCase
from kernelindex_kit.records.manifest import IMPLEMENTATION, PROTOCOL, WORKLOAD, Manifest

# The revision of the one implementation in a report whose columns are named after what they measure.
_UNNAMED = "kernel"


def read_report(
    table: Table, columns: list[Column], name: str, options: Options, skipped: Counter[str]
) -> Iterator[Bundle]:
    def places(*roles: ColumnRole) -> list[int]:
        return [at for at, column in enumerate(columns) if column.role in roles]

    inputs, results, naming = places(ColumnRole.X), places(ColumnRole.RESULT), places(ColumnRole.NAME)
    _check_header(table)
    table.check_decimal_marks(places(ColumnRole.X, ColumnRole.RESULT, ColumnRole.UNCLEAR))
    if options.unit:
        checked_unit(options.unit)
    options.require(columns, gpu=True, unit=not all(columns[at].unit for at in results), date=True)
    if not results:
        raise RecordError("has no column of results")
    _check_inputs(table, inputs + naming)
    operation, protocol = named_operation("Triton perf_report", name), _protocol(table)
    revisions = [Title(column.title).revision for column in columns]

    def convert(cell: tuple[list[str], int]) -> Bundle | str:
        cells, at = cell
        column = columns[at]
        if column.role == ColumnRole.IGNORE:
            return f"cell of “{column.title[:100]}”, which is {column.reading}"
        if is_blank(cells[at]):
            return "cell with no value"
        measured = figure_in(number(cells[at], column.title), column.unit, UNSPECIFIED)
        if measured["value"] <= 0:
            return "cell whose value is not above zero"
        outcome = {
            "status": "passed",
            "observedAt": options.instant,
            "sourceNative": {"source": TRITON_REPORT, "benchmark": name[:200]},
            "measurements": [measured],
        }
        settings = {columns[x].title: setting(cells[x]) for x in inputs}
        if column.timed_pass:
            settings.setdefault("pass", column.timed_pass)
        workload = named_case(operation, settings)
        named = [cells[place] for place in naming]
        provider = " ".join([*named, column.provider]).strip()
        environment = environment_of(UNNAMED_CPU if "cpu" in provider.lower() else hardware_named(options.gpu))

        def run_of(revision: str) -> Bundle:
            title = f"{name} · {provider}" if provider and provider != name else name
            implementation = IMPLEMENTATION.build(names.titled(title), bare_implementation(operation, revision))
            return result_bundle(outcome, operation, workload, implementation, protocol, environment)

        if provider:
            return run_of(provider.lower() if named else revisions[at])
        return also_known_as(run_of(_UNNAMED), run_of(revisions[at]))

    # Row numbers are not results that were left out.
    counted = [at for at in places(ColumnRole.RESULT, ColumnRole.IGNORE) if columns[at].title not in ROW_NUMBERS]
    cells = ((line, (cells, at)) for line, cells in table.rows for at in counted)
    return convert_rows(cells, convert, skipped)


def moved_to(bundle: Bundle, operation: Manifest[OperationSpec], protocol: Manifest[BenchmarkProtocol]) -> Bundle:
    """A cell as part of an earlier report, whose name and numbers gave that `operation` and `protocol`."""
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
    for at, title in enumerate(table.header):
        if at and (not title or table.header.count(title) > 1):
            raise RecordError(f"column {at + 1} needs a name of its own in the header")


def _check_inputs(table: Table, inputs: list[int]) -> None:
    for at in inputs:
        numeric = any(is_number(cells[at]) for _, cells in table.rows)
        for line, cells in table.rows:
            if cells[at].lower() in ("", "total", "average") or (numeric and not is_number(cells[at])):
                cause = f"must be an x value like the others, not “{cells[at][:50]}”"
                raise RecordError(Problem(cause, table.header[at], line))


def _protocol(table: Table) -> Manifest[BenchmarkProtocol]:
    values = [sorted(repr(number(cell, "")) for cell in cells if is_number(cell)) for _, cells in table.rows]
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
