"""A new format needs one module and one line in `formats.IMPORTERS`. This file is such a module, and its tests."""

import pytest

from kernelindex_kit.importers import formats
from kernelindex_kit.importers.importer import TableImporter, convert_rows
from kernelindex_kit.importers.name_only import named_case, named_implementation, named_operation
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.results import environment_of, measured_figure, result_bundle
from kernelindex_kit.importers.table import is_blank, number
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records import names
from kernelindex_kit.records.manifest import PROTOCOL

STOPWATCH = PROTOCOL.build(
    names.titled("Stopwatch"),
    {"harness": {"name": "Stopwatch"}, "measurement": {"timer": "host_clock", "primaryStatistic": "median"}},
)


def recognises(table):
    return table.header == ["operation", "kernel", "size", "stopwatch_ms"]


def read_stopwatch(table, file):
    file.options.require(gpu=True, date=True)

    def convert(cells):
        operation_name, kernel, size, milliseconds = cells
        if is_blank(milliseconds):
            return "row with no time"
        operation = named_operation("Stopwatch", operation_name)
        outcome = {
            "status": "passed",
            "observedAt": file.options.instant,
            "sourceNative": {"source": "stopwatch"},
            "measurements": [measured_figure(number(milliseconds, "stopwatch_ms"), "ms", "median")],
        }
        return result_bundle(
            outcome,
            operation,
            named_case(operation, {"size": number(size, "size")}),
            named_implementation(operation, kernel),
            STOPWATCH,
            environment_of(hardware_named(file.options.gpu)),
        )

    return convert_rows(table.rows, convert, file.skipped)


IMPORTER = TableImporter("Stopwatch CSV", recognises, read_stopwatch)
HEADER = "operation,kernel,size,stopwatch_ms\n"


@pytest.fixture(autouse=True)
def _listed(monkeypatch):
    monkeypatch.setattr(formats, "IMPORTERS", [*formats.IMPORTERS, IMPORTER])


def test_a_listed_importer_reads_its_files_and_counts_what_it_skips(folder):
    folder.write("times.csv", HEADER + "softmax,mine,1024,0.25\nsoftmax,theirs,1024,\n")
    (bundle,), skipped = folder.read()
    assert bundle.implementation.title == "softmax · mine"
    assert primary_measurement(bundle.run.spec).value == 250_000
    assert skipped == {"row with no time": 1}


def test_its_errors_name_the_line_and_the_column(folder):
    folder.write("times.csv", HEADER + "softmax,mine,1024,0.25\nsoftmax,theirs,1024,fast\n")
    assert str(folder.error()) == "line 3: stopwatch_ms: must be a plain number, not “fast”"


def test_it_asks_for_what_its_format_does_not_state(folder):
    folder.write("times.csv", HEADER + "softmax,mine,1024,0.25\n")
    assert folder.error(options=Options()).names == ("gpu", "date")
