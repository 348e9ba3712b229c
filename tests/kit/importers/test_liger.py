import csv
import io

import pytest

from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.comparison import metric_key, primary_measurement

ROW = {
    "kernel_name": "rms_norm",
    "kernel_provider": "liger",
    "kernel_operation_mode": "forward",
    "metric_unit": "ms",
    "x_name": "H",
    "x_value": "1024",
    "y_value_50": "0.25",
    "y_value_20": "0.125",
    "extra_benchmark_config_str": '{"M": 8, "dtype": "torch.bfloat16"}',
    "gpu_name": "NVIDIA A100-SXM4-80GB",
    "timestamp": "2025-01-02 03:04:05",
    "liger_version": "0.5.1",
}


def table(*changes, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([ROW, *((ROW | change).values() for change in changes)])
    return text.getvalue()


def test_time_and_memory_keep_their_own_metric_and_liger_s_mb_are_mib(folder):
    runs = folder.runs(folder.write("b.csv", table({}, {"metric_unit": "MB"})), Options())
    primaries = [primary_measurement(bundle.run.spec) for bundle in runs]
    assert [(metric_key(p), p.value) for p in primaries] == [("latency:median:ns", 250000), ("memory:median:mib", 0.25)]


def test_providers_share_a_workload_and_other_work_does_not(folder):
    configs = ['{"M": 8, "dtype": "torch.float32"}', '{"M": 8}', '{"M": 8, "bias": true}', '{"M": 8, "bias": false}']
    others = [{"extra_benchmark_config_str": config} for config in configs]
    others += [{"kernel_operation_mode": "full"}, {"kernel_name": "layer_norm"}, {"x_name": "T"}]
    others += [{"x_value": "qwen2.5"}, {"x_value": "qwen2_5"}]
    runs = folder.runs(folder.write("b.csv", table({}, {"kernel_provider": "torch"}, *others)))
    assert runs[0].workload.digest == runs[1].workload.digest
    assert runs[0].implementation.digest != runs[1].implementation.digest
    assert len({bundle.workload.digest for bundle in runs}) == 1 + len(others)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + table({}),
        "Results, second try\n\n" + table({}) + ",,,\n",
        table({"y_value_50": "0,25", "y_value_20": "0,125"}, delimiter=";"),
        table({}, delimiter="\t"),
        table({}).replace("\r\n", "\r\n,-,---,\r\n", 1),
        f"```csv\n{table({})}```\n",
        table({"kernel_provider": "Liger", "metric_unit": "MS"}).replace("kernel_name", "Kernel Name"),
    ],
)
def test_a_file_saved_by_a_spreadsheet_gives_the_same_run(folder, saved):
    (clean,) = folder.runs(folder.write("b.csv", table({})))
    assert [bundle.run.digest for bundle in folder.runs(folder.write("b.csv", saved))] == [clean.run.digest]


@pytest.mark.parametrize(
    "change",
    [{"x_value": "1,024"}, {"y_value_50": "fast"}, {"timestamp": "1/2/2025"}, {"extra_benchmark_config_str": "[1]"}],
)
def test_a_doubtful_cell_is_named_by_line_and_column(folder, change):
    (problem,) = folder.error(folder.write("b.csv", table({}, change))).problems
    assert (problem.line, problem.path) == (3, *change)


def test_the_gpu_option_fills_only_rows_that_name_none(folder):
    path = folder.write("b.csv", table({}, {"gpu_name": ""}))
    assert folder.error(path, Options()).names == ("gpu",)
    assert [bundle.environment.title for bundle in folder.runs(path)] == ["NVIDIA A100 SXM4 80GB", "NVIDIA H100 PCIe"]


@pytest.mark.parametrize(
    ("written", "observed"),
    [
        ("2024/09/03", "2024-09-03T00:00:00Z"),
        ("3 Sep 2024", "2024-09-03T00:00:00Z"),
        ("22/05/2026", "2026-05-22T00:00:00Z"),
        ("5/22/2026 3:04 PM", "2026-05-22T15:04:00Z"),
        ("22.05.2026 08:38:15", "2026-05-22T08:38:15Z"),
        ("03-Sep-24", "2024-09-03T00:00:00Z"),
        ("4/4/2026", "2026-04-04T00:00:00Z"),
        ("September 3rd, 2024 12:30 am", "2024-09-03T00:30:00Z"),
        ("Tue, 03 Sep 2024 01:00:00 +0200", "2024-09-02T23:00:00Z"),
    ],
)
def test_a_date_with_one_meaning_is_read(folder, written, observed):
    (bundle,) = folder.runs(folder.write("b.csv", table({"timestamp": written})))
    assert bundle.run.spec["observedAt"] == observed


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("3/9/2024", "could be 2024-03-09 or 2024-09-03"),
        ("22/05/26", "could be 2022-05-26 or 2026-05-22"),
        ("31/02/2026", "must be a date"),
        ("Sep 2024", "must be a date"),
        ("3 Sep 2024 10:00 PST", "must be a date"),
        ("3 Sep 2024 25:00", "must be a date"),
    ],
)
def test_a_date_with_two_meanings_or_none_is_refused(folder, written, cause):
    assert cause in str(folder.error(folder.write("b.csv", table({"timestamp": written}))))


def test_one_date_can_settle_the_order_of_its_whole_column(folder):
    runs = folder.runs(folder.write("b.csv", table({"timestamp": "03/06/2026"}, {"timestamp": "22/05/2026"})))
    assert runs[0].run.spec["observedAt"] == "2026-06-03T00:00:00Z"
    mixed = table({"timestamp": "03/06/2026"}, {"timestamp": "22/05/2026"}, {"timestamp": "05/23/2026"})
    assert "line 2: timestamp: “03/06/2026” could be" in str(folder.error(folder.write("b.csv", mixed)))
