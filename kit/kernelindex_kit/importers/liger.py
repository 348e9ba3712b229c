"""Liger-Kernel's benchmark CSV: one row for each kernel, provider, mode, metric and x value."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any, cast

from kernelindex_kit.importers.dates import instant, orders_of
from kernelindex_kit.importers.documents import json_documents
from kernelindex_kit.importers.outline import named_case, named_implementation, named_operation
from kernelindex_kit.importers.reading import Options, convert_rows
from kernelindex_kit.importers.results import also_known_as, environment_of, figure, result_bundle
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
# Liger divides bytes by 2**20.
_MISNAMED_UNITS = {"mb": "MiB"}
_NAMING = ("kernel_name", "kernel_provider", "x_name", "x_value")
_REQUIRED = (*_NAMING, "kernel_operation_mode", "y_value_50", _CONFIG)


def recognises(table: Table) -> bool:
    return bool({"kernel_name", "kernel_provider", "y_value_50"} & set(map(names.token, table.header)))


def read_liger(table: Table, options: Options, skipped: Counter[str]) -> Iterator[Bundle]:
    header = list(map(names.token, table.header))
    problems = [Problem("this column is missing", name) for name in _REQUIRED if name not in header]
    problems += [Problem("this column is repeated", name) for name, count in Counter(header).items() if count > 1]
    if problems:
        raise RecordError(*problems)
    table.check_decimal_marks(at for at, name in enumerate(header) if name.startswith(("x_value", "y_value")))
    rows = [(line, dict(zip(header, cells, strict=True))) for line, cells in table.rows]
    columns = {"gpu": "gpu_name", "unit": "metric_unit", "date": "timestamp"}
    options.require(**{option: not all(row.get(column) for _, row in rows) for option, column in columns.items()})
    orders = orders_of(row.get("timestamp", "") for _, row in rows)

    def convert(row: dict[str, str]) -> Bundle | str:
        observed = instant(row["timestamp"], "timestamp", orders) if row.get("timestamp") else options.instant
        read = partial(_bundle, row, observed, row.get("gpu_name") or options.gpu)
        as_written = read(row.get("metric_unit") or options.unit)
        meant = _MISNAMED_UNITS.get(row.get("metric_unit", "").lower())
        if isinstance(as_written, str) or not meant:
            return as_written
        return also_known_as(cast(Bundle, read(meant)), as_written)

    return convert_rows(rows, convert, skipped)


def _bundle(row: dict[str, str], observed: str, gpu: str, unit: str) -> Bundle | str:
    if empty := [Problem("must not be empty", name) for name in _NAMING if not row[name]]:
        raise RecordError(*empty)
    if is_blank(row["y_value_50"]):
        return "row with no value"
    median = figure(number(row["y_value_50"], "y_value_50"), unit, "median")
    if median["value"] <= 0:
        return "row whose value is not above zero"
    spread = [figure(number(row[c], c), unit, p) for c, p in _PERCENTILES.items() if not is_blank(row.get(c, ""))]

    kernel, provider, mode = (row[name].lower() for name in ("kernel_name", "kernel_provider", "kernel_operation_mode"))
    outcome: dict[str, Any] = {
        "status": "passed",
        "observedAt": observed,
        "sourceNative": {"source": LIGER_CSV, "benchmark": kernel},
        "measurements": [median, *spread],
    }
    if median["unit"] == "ns":
        outcome["timing"] = {
            "primaryStatistic": "median",
            "latencyNs": {"median": outcome["measurements"].pop(0)["value"]},
        }
    version = row.get("liger_version", "")
    operation = named_operation("Liger-Kernel", f"{kernel} ({mode})" if mode else kernel)
    implementation = named_implementation(
        operation, f"{provider} {version}".strip() if "liger" in provider else provider
    )
    environment = environment_of(hardware_named(gpu))
    return result_bundle(
        outcome, operation, named_case(operation, _settings(row)), implementation, _protocol(version), environment
    )


def _settings(row: dict[str, str]) -> dict[str, Any]:
    try:
        documents = list(json_documents(row[_CONFIG] or "{}"))
    except RecordError as error:
        raise RecordError(Problem(error.problems[0].cause, _CONFIG)) from None
    match documents:
        case [(int() | None, dict(config))]:
            given = {f"config_{n}" if n == row["x_name"] else n: v for n, v in config.items() if v is not None}
            return {row["x_name"]: setting(row["x_value"]), **given}
    raise RecordError(Problem("must be a JSON object", _CONFIG))


@lru_cache(maxsize=64)
def _protocol(version: str) -> Manifest[BenchmarkProtocol]:
    # What a script fixes in its code can change between releases, so each release has its own groups.
    harness: Harness = {"name": "Liger-Kernel benchmark scripts"}
    return PROTOCOL.build(
        names.titled(f"Liger-Kernel benchmark {version}".strip()),
        {
            "harness": {**harness, "version": version} if version else harness,
            "measurement": {"timer": "harness_reported", "primaryStatistic": "median"},
            "comparability": {"family": "liger_benchmark", "notes": "The file records no check of correctness."},
        },
    )
