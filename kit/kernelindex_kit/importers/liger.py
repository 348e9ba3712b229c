"""Liger-Kernel's benchmark CSV: one row for each kernel, provider, mode, metric and x value."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, cast

from kernelindex_kit.importers.dates import instant, orders_of
from kernelindex_kit.importers.documents import json_documents
from kernelindex_kit.importers.importer import InputFile, TableImporter, convert_rows
from kernelindex_kit.importers.name_only import named_case, named_implementation, named_operation
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.results import also_known_as, environment_of, measured_figure, result_bundle
from kernelindex_kit.importers.table import Table, is_blank, number, setting
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.policy.sources import LIGER_CSV
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol, Harness
from kernelindex_kit.records.manifest import PROTOCOL, Manifest

_CONFIG = "extra_benchmark_config_str"
_PERCENTILES = {"y_value_20": "p20", "y_value_80": "p80"}
# Liger writes “MB”, but divides bytes by 2**20.
_MISNAMED_UNITS = {"mb": "MiB"}
# The options that a column makes needless, if it is filled in every row.
_COLUMNS_FOR_OPTIONS = {"gpu": "gpu_name", "unit": "metric_unit", "date": "timestamp"}
_NAMING = ("kernel_name", "kernel_provider", "x_name", "x_value")
_REQUIRED = (*_NAMING, "kernel_operation_mode", "y_value_50", _CONFIG)


def recognises(table: Table) -> bool:
    """One of these is enough, so that a file which lacks the others is told what it lacks."""
    return any(names.token(title) in ("kernel_name", "kernel_provider", "y_value_50") for title in table.header)


def read_liger(table: Table, file: InputFile) -> Iterator[Bundle]:
    header = [names.token(title) for title in table.header]
    _check_header(header)
    numeric = [position for position, name in enumerate(header) if name.startswith(("x_value", "y_value"))]
    table.check_decimal_marks(numeric)
    rows = [(line, dict(zip(header, cells, strict=True))) for line, cells in table.rows]

    needed = {}
    for option, column in _COLUMNS_FOR_OPTIONS.items():
        needed[option] = not all(row.get(column) for _, row in rows)
    file.options.require(**needed)
    date_orders = orders_of(row.get("timestamp", "") for _, row in rows)
    return convert_rows(rows, partial(_convert, file.options, date_orders), file.skipped)


def _check_header(header: list[str]) -> None:
    problems = [Problem("this column is missing", name) for name in _REQUIRED if name not in header]
    problems += [Problem("this column is repeated", name) for name, count in Counter(header).items() if count > 1]
    if problems:
        raise RecordError(*problems)


def _convert(options: Options, date_orders: tuple[str, ...], row: dict[str, str]) -> Bundle | str:
    observed_at = instant(row["timestamp"], "timestamp", date_orders) if row.get("timestamp") else options.instant
    gpu = row.get("gpu_name") or options.gpu
    as_written = _bundle(row, observed_at, gpu, row.get("metric_unit") or options.unit)
    meant_unit = _MISNAMED_UNITS.get(row.get("metric_unit", "").lower())
    if isinstance(as_written, str) or not meant_unit:
        return as_written
    as_meant = cast(Bundle, _bundle(row, observed_at, gpu, meant_unit))
    return also_known_as(as_meant, as_written)


def _bundle(row: dict[str, str], observed_at: str, gpu: str, unit: str) -> Bundle | str:
    problems = [Problem("must not be empty", name) for name in _NAMING if not row[name]]
    if problems:
        raise RecordError(*problems)
    if is_blank(row["y_value_50"]):
        return "row with no value"
    median = measured_figure(number(row["y_value_50"], "y_value_50"), unit, "median")
    if median["value"] <= 0:
        return "row whose value is not above zero"
    percentiles = [
        measured_figure(number(row[column], column), unit, statistic)
        for column, statistic in _PERCENTILES.items()
        if not is_blank(row.get(column, ""))
    ]

    kernel = row["kernel_name"].lower()
    outcome: dict[str, Any] = {
        "status": "passed",
        "observedAt": observed_at,
        "sourceNative": {"source": LIGER_CSV, "benchmark": kernel},
    }
    if median["unit"] == "ns":
        outcome["timing"] = {"primaryStatistic": "median", "latencyNs": {"median": median["value"]}}
        outcome["measurements"] = percentiles
    else:
        outcome["measurements"] = [median, *percentiles]

    mode = row["kernel_operation_mode"].lower()
    version = row.get("liger_version", "")
    provider = row["kernel_provider"].lower()
    if "liger" in provider:
        provider = f"{provider} {version}".strip()
    operation = named_operation("Liger-Kernel", f"{kernel} ({mode})" if mode else kernel)
    implementation = named_implementation(operation, provider)
    environment = environment_of(hardware_named(gpu))
    workload = named_case(operation, _settings(row))
    return result_bundle(outcome, operation, workload, implementation, _protocol(version), environment)


def _settings(row: dict[str, str]) -> dict[str, Any]:
    """The x value, and then the rest of the benchmark's configuration."""
    x_name = row["x_name"]
    settings = {x_name: setting(row["x_value"])}
    for name, value in _config(row).items():
        if value is not None:
            settings[f"config_{name}" if name == x_name else name] = value
    return settings


def _config(row: dict[str, str]) -> dict[str, Any]:
    try:
        documents = list(json_documents(row[_CONFIG] or "{}"))
    except RecordError as error:
        raise RecordError(Problem(error.problems[0].cause, _CONFIG)) from None
    if len(documents) == 1:
        location, config = documents[0]
        is_item_of_a_list = isinstance(location, str)
        if isinstance(config, dict) and not is_item_of_a_list:
            return config
    raise RecordError(Problem("must be a JSON object", _CONFIG))


@lru_cache(maxsize=64)
def _protocol(version: str) -> Manifest[BenchmarkProtocol]:
    # What a script fixes in its code can change between releases, so each release has its own groups.
    harness: Harness = {"name": "Liger-Kernel benchmark scripts"}
    if version:
        harness["version"] = version
    return PROTOCOL.build(
        names.titled(f"Liger-Kernel benchmark {version}".strip()),
        {
            "harness": harness,
            "measurement": {"timer": "harness_reported", "primaryStatistic": "median"},
            "comparability": {"family": "liger_benchmark", "notes": "The file records no check of correctness."},
        },
    )


IMPORTER = TableImporter("Liger-Kernel CSV", recognises, read_liger)
