import json
from dataclasses import replace

import pytest

from kernelindex_kit.importers.reading import Options
from tests.kit.importers.conftest import ALL_OPTIONS

FIGURES = [
    ("Average GPU Time (Cold)", "nv/cold/time/gpu/mean", "0.001"),
    ("GPU Relative Standard Deviation (Cold)", "nv/cold/time/gpu/stdev/relative", "0.01"),
    ("Number of Samples (Cold)", "nv/cold/sample_size", "100"),
    ("Average CPU Time (Cold)", "nv/cold/time/cpu/mean", "0.002"),
]
AXES = {"T": {"type": "string", "value": "U32"}, "Size": {"type": "int64", "value": "64"}}
DEVICES = [{"id": 0, "name": "NVIDIA L4"}, {"id": 1, "name": "NVIDIA Future 1", "sm_version": 1300}]


def report(states):
    return {"devices": DEVICES, "benchmarks": [{"name": "copy", "states": states}]}


def listed(figures=FIGURES, **state):
    summaries = [{"tag": tag, "data": [{"name": "value", "type": "float64", "value": v}]} for _, tag, v in figures]
    axes = [{"name": name, **axis} for name, axis in AXES.items()]
    return {"name": "Size=2^6", "device": 1, "axis_values": axes, "summaries": summaries} | state


def test_both_layouts_give_the_same_run(folder):
    summaries = {title: {"value": {"type": "float64", "value": value}} for title, _, value in FIGURES}
    folder.write("old.json", report({"Size=2^6": {"device": 1, "axis_values": AXES, "summaries": summaries}}))
    folder.write("new.json", report([listed()]))
    new, old = folder.runs()
    assert new.run.digest == old.run.digest
    assert new.run.spec["timing"]["latencyNs"] == {"mean": 1000000, "confidence95": [998040, 1001960]}
    assert new.workload.spec["axes"] == {"size": 64}
    assert new.environment.spec["hardware"]["architecture"] == "sm_130"
    assert folder.error("new.json", Options()).names == ("date",)


def test_a_batch_time_is_not_compared_with_a_cold_one_and_skipped_states_are_counted(folder):
    batch = listed([("", "nv/batch/time/gpu/mean", "0.001")])
    (cold, hot), skipped = folder.read(folder.write("n.json", report([listed(), batch, listed(is_skipped=True)])))
    assert cold.protocol.digest != hot.protocol.digest
    assert skipped == {"state that NVBench skipped": 1}


def test_only_the_programs_name_is_kept_of_the_command_line(folder):
    folder.write("n.json", report([listed()]) | {"meta": {"argv": ["/home/ada/bin/reduce", "--json", "/home/ada/x"]}})
    (bundle,) = folder.runs()
    assert bundle.operation.title == "reduce: copy"
    assert "/ada" not in json.dumps(bundle.document)


CSV = "Benchmark,Device,Device Name,T,Size (pow2),Size,Skipped,Samples,CPU Time (sec),Noise,GPU Time (sec),Noise"
CSV_STATE = "copy,0,NVIDIA L4,U32,2^6,64,No,100,0.002,0.2,0.001,0.01"


@pytest.mark.parametrize(
    ("titles", "cells"), [("Samples,Batch GPU (sec)", "2000,9e-04"), ("Batch GPU (sec),Batch", "9e-04,2000")]
)
def test_csv_gives_the_same_run_as_json(folder, titles, cells):
    skipped_state = "copy,0,NVIDIA L4,U8,2^6,64,Yes,,,,,,,,"
    (run,), skipped = folder.read(
        folder.write("n.csv", f"{CSV},{titles},Items\n{CSV_STATE},{cells},64\n{skipped_state}")
    )
    state = listed([*FIGURES, ("", "nv/batch/time/gpu/mean", "0.0009")], device=0)
    assert [run.run.digest] == [bundle.run.digest for bundle in folder.runs(folder.write("n.json", report([state])))]
    assert skipped == {"state that NVBench skipped": 1}
    assert folder.error("n.csv", Options()).names == ("date",)


def test_a_later_benchmark_s_column_is_asked_about_unless_it_must_be_an_axis(folder):
    rows = [
        f"{CSV},Rows (pow2),Rows,Layout,Stride",
        f"{CSV_STATE},,,,",
        "sum,0,NVIDIA L4,,,,No,100,0.002,inf,0.001,inf,2^3,8,nhwc,4",
    ]
    path = folder.write("n.csv", "\n".join(rows))
    assert [problem.path for problem in folder.error(path).problems] == ["Stride"]
    copy, summed = folder.runs(path, replace(ALL_OPTIONS, columns={"Stride": "x"}))
    assert (copy.workload.spec["axes"], summed.workload.spec["axes"]) == ({"size": 64}, {"rows": 8, "stride": 4})
    assert summed.run.spec["timing"]["latencyNs"] == {"mean": 1000000}


def test_a_csv_state_with_only_a_cpu_time_is_not_the_gpu_s(folder):
    text = "Benchmark,Device,Device Name,Skipped,Samples,CPU Time (sec),Noise\nsort,,,No,100,0.002,0.01\n"
    (bundle,) = folder.runs(folder.write("n.csv", text))
    assert (bundle.environment.spec["hardware"]["vendor"], bundle.run.spec["timing"]["samples"]) == ("cpu", 100)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("GPU Time (sec),Skipped,Size,Device Name,Device,Benchmark", "Keep its columns as NVBench wrote them"),
        ("Benchmark,Device,Size,Skipped,Samples,GPU Time (sec)", "Keep its columns as NVBench wrote them"),
        ("Benchmark,Device,Device Name,Skipped,GPU Time (sec),Size", "Size: is unclear"),
    ],
)
def test_csv_columns_that_were_moved_or_removed_lose_no_axis_in_silence(folder, header, cause):
    state = {"Benchmark": "copy", "Device Name": "L4", "Skipped": "No"}
    rows = [",".join((state | {"Size": size}).get(title, "1") for title in header.split(",")) for size in ("8", "16")]
    assert cause in str(folder.error(folder.write("n.csv", "\n".join([header, *rows]))))
