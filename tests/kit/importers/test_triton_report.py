import datetime

import pytest

from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.comparison import direction, primary_measurement


def options(unit, **more):
    return Options("B200", unit, date=datetime.date(2026, 1, 2), **more)


def figures(runs):
    """Each run's implementation, value and unit."""
    primaries = [primary_measurement(bundle.run.spec) for bundle in runs]
    names = [bundle.implementation.title.removeprefix("add · ") for bundle in runs]
    return [(name, primary.value, primary.unit) for name, primary in zip(names, primaries, strict=True)]


def test_all_that_the_file_leaves_out_is_asked_for_at_once(folder):
    error = folder.error(folder.write("add.csv", "N,Triton\n8,0.5\n"), Options())
    assert error.names == ("gpu", "unit", "date")


@pytest.mark.parametrize(
    ("unit", "metric", "value", "order"),
    [
        ("µs", "latency", 500, 1),
        ("MB", "memory", 0.5, 1),
        ("GB/s", "throughput", 0.5, -1),
        ("TFLOP/s", "throughput", 0.5, -1),
    ],
)
def test_the_unit_gives_the_metric_and_its_direction(folder, unit, metric, value, order):
    (bundle,) = folder.runs(folder.write("add.csv", "N,Triton\n8,0.5\n"), options(unit))
    primary = primary_measurement(bundle.run.spec)
    assert (primary.metric, primary.value, direction(primary.unit)) == (metric, value, order)


@pytest.mark.parametrize("names", ["cuBLAS,Ours", "cuBLAS (TFLOPS),Ours (TFLOPS)"])
def test_several_x_columns_are_not_taken_for_providers(folder, names):
    runs = folder.runs(folder.write("mm.csv", f"M,N,K,causal,{names}\n2.0,4.0,8.0,True,1.5,2.5\n"), options("TFLOPS"))
    assert [bundle.workload.spec["axes"] for bundle in runs] == [{"m": 2, "n": 4, "k": 8}] * 2
    assert [bundle.implementation.title for bundle in runs] == ["mm · cuBLAS", "mm · Ours"]


def test_a_unit_in_the_header_wins_over_the_option(folder):
    (bundle,) = folder.runs(folder.write("add.csv", "N,Triton (Time (us))\n8,2\n"), options("GB/s"))
    assert primary_measurement(bundle.run.spec).value == 2000


def test_cells_with_no_result_are_counted_and_cpu_columns_are_not_the_gpus(folder):
    runs, skipped = folder.read(folder.write("add.csv", "N,Triton,TorchCPU,Notes\n8,0.0,1.5,ok\n16,0.5,nan,ok\n"))
    assert [bundle.environment.spec["hardware"]["vendor"] for bundle in runs] == ["cpu", "nvidia"]
    assert sum(skipped.values()) == 4


def test_two_reports_of_one_name_are_not_compared(folder):
    folder.write("fp16/add.csv", "N,Triton\n8,0.5\n")
    folder.write("fp32/add.csv", "N,Triton\n8,0.9\n")
    assert len({bundle.protocol.digest for bundle in folder.runs()}) == 2


@pytest.mark.parametrize(
    ("text", "unit", "cause"),
    [
        ("N,Stages,Theirs\n8,32,64\n", "MB", "could be an x value or a result"),
        ("Triton,N\n0.5,8\n", "ms", "writes the x value first"),
        ("N,Triton\n8,0.5\nTotal,0.5\n", "ms", "line 3: N"),
        ("N,Triton\nsize,ms\n8,0.5\n", "ms", "one header row"),
        ("N,Triton,Torch\n,(ms),(ms)\n8,0.5,0.6\n", "ms", "line 2: needs one header row"),
        ("N;Triton\n1.024;0,5\n", "ms", "thousands mark"),
        ("layout;Triton\nrow;1 553,6\ncolumn;1 550,1\n", "ms", "thousands mark"),
        ("N,Triton\n8,0.5\n", "speedup", "is not a unit"),
        ("N,Triton\n8,0.5\n", "Time [µs]", "is not a unit"),
        ("N,Triton\n8,0.5\n", "ms / TFLOPS / GB/s", "is not a unit"),
        ("N,Triton (Speedup)\n8,0.5\n", "ms", "no column of results"),
    ],
)
def test_what_could_be_misread_is_refused_with_the_cause(folder, text, unit, cause):
    assert cause in str(folder.error(folder.write("add.csv", text), options(unit)))


@pytest.mark.parametrize(
    ("title", "read"),
    [
        ("Triton (Time [µs])", ("Triton", 12500, "ns")),
        ("Triton (Time/s)", ("Triton", 12_500_000_000, "ns")),
        ('"Triton (Latency, us)"', ("Triton", 12500, "ns")),
        ("Triton (Throughput GB/s)", ("Triton", 12.5, "gb_s")),
        ("Triton\uff08us\uff09", ("Triton\uff08us\uff09", 12500, "ns")),
        ("triton_us", ("triton_us", 12500, "ns")),
        ("triton_gbps", ("triton_gbps", 12.5, "gb_s")),
        ("Torch [us]", ("Torch [us]", 12500, "ns")),
        ("Time [µs]", ("add", 12500, "ns")),
        ("Bandwidth_(GB/s)", ("add", 12.5, "gb_s")),
        ("TFLOPS", ("add", 12.5, "tflops")),
    ],
)
def test_a_unit_is_read_wherever_the_title_has_it(folder, title, read):
    assert figures(folder.runs(folder.write("add.csv", f"N,{title}\n8,12.5\n"), options("ms"))) == [read]


@pytest.mark.parametrize("label", ["", " (ms / TFLOPS / GB/s)"])
def test_columns_that_name_only_a_metric_measure_one_kernel(folder, label):
    text = f"M,N,Time_(ms){label},TFLOPS{label},Bandwidth_(GB/s){label}\n64.0,512.0,0.0125,0.524288,20.97152\n"
    runs = folder.runs(folder.write("add.csv", text), options(""))
    assert figures(runs) == [("add", 12500, "ns"), ("add", 0.524288, "tflops"), ("add", 20.97152, "gb_s")]
    assert len({(bundle.implementation.digest, bundle.workload.digest) for bundle in runs}) == 1


@pytest.mark.parametrize(
    "title", ["Speedup vs Torch", "Speedup (x)", "Triton std", "Triton p95", "Triton/Torch", "Bandwidth (GB/s)"]
)
def test_a_column_that_is_no_implementation_is_left_out_and_named(folder, title):
    runs, skipped = folder.read(folder.write("add.csv", f"N,Triton,Torch,{title}\n256,0.012,0.020,0.001\n"))
    assert figures(runs) == [("Triton", 12000, "ns"), ("Torch", 20000, "ns")]
    assert [title in reason for reason in skipped] == [True]


@pytest.mark.parametrize(
    ("text", "unclear"),
    [
        ("N,dropout_p,Triton\n1024.0,0.1,0.32\n1024.0,0.5,0.41", ["dropout_p"]),
        ("N,gate,Triton\n1024.0,0.123,0.32\n1024.0,0.567,0.41", ["gate"]),
        ("N,theta,Triton\n8,0.333,0.32\n16,0.667,0.41", ["theta"]),
        ("N,theta,Triton\n8.000000,0.333000,0.320512\n16.000000,0.667000,0.410304", ["theta"]),
        ("N,Wave,Triton (ms)\n8,0.25,0.32", ["Wave"]),
        ("N,Triton,Torch,MFU,loss\n8,0.123,0.345,0.412,0.00123", ["MFU", "loss"]),
        ("N,Triton (ms),gain,Torch (ms)\n8,0.123,2.81,0.345", ["gain"]),
        ("N,cpu_ms,gpu_ms\n8,12.5,0.345", ["gpu_ms"]),
        ("N,triton_ms,triton_gbs\n8,0.123,410.5", ["triton_gbs"]),
        ("impl,N,fwd_ms,bwd_ms\ntriton,8,0.1,0.2\ntorch,8,0.3,0.4", ["impl"]),
        ("N,Triton,sparsity\n8,0.5,0.9", ["sparsity"]),
        ("N,keep_pct,Triton\n8,50,0.5\n8,75,0.6", ["keep_pct"]),
        ("N,Triton,triton_rel_err\n8,0.5,0.001", ["triton_rel_err"]),
        ("N,Triton,iters\n8,0.5,100", ["iters"]),
        ("N,Triton,max_abs_err\n8,0.5,0.001", ["max_abs_err"]),
        ("N,Triton,dtype\n8,0.4,bf16\n8,0.5,fp16", ["dtype"]),
        ("N,Size (MB),Triton (ms)\n8,1.5,0.5", ["Size (MB)"]),
        ("N,Triton mean,Triton median\n8,0.5,0.4", ["Triton mean", "Triton median"]),
        ("N,provider,Time (ms)\n8,triton,0.4\n8,torch,0.5", ["provider"]),
        ("N,Triton bandwidth\n8,0.5", ["Triton bandwidth"]),
        ("N,Triton (W)\n8,0.5", ["Triton (W)"]),
        ("N,Triton (ms / TFLOPS)\n8,0.5", ["Triton (ms / TFLOPS)"]),
        ("N,Triton (A100 80 GB)\n8,0.5", ["Triton (A100 80 GB)"]),
    ],
)
def test_a_column_whose_role_or_unit_is_in_doubt_is_asked_about(folder, text, unclear):
    error = folder.error(folder.write("add.csv", text), options("ms"))
    assert [problem.path for problem in error.problems] == unclear
    assert f"--column '{unclear[0]}=" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        "N,Wave\n8,0.123",
        "N,HuggingFace,Wave,vLLM\n8,0.123,0.2,0.3",
        "N,torch,trident,wave\n8.000000,0.123456,0.200000,0.310000",
        "N,DeepGEMM,SGL Kernel\n8,0.1,0.2",
    ],
)
def test_an_unknown_name_is_a_result_where_its_place_leaves_no_doubt(folder, text):
    runs = folder.runs(folder.write("add.csv", text))
    assert [name for name, _, _ in figures(runs)] == text.split("\n")[0].split(",")[1:]


@pytest.mark.parametrize(
    ("titles", "contests"),
    [
        ("fwd_ms,bwd_ms,fwd+bwd (ms)", [["fwd_ms"], ["bwd_ms"], ["fwd+bwd"]]),
        ("Forward,Backward,Prefill", [["Forward"], ["Backward"], ["Prefill"]]),
        ("Triton,Triton bwd,Torch", [["Triton", "Torch"], ["Triton bwd"]]),
        ("Triton fwd,Triton bwd,Torch forward", [["Triton fwd", "Torch forward"], ["Triton bwd"]]),
    ],
)
def test_a_pass_competes_only_with_the_same_pass(folder, titles, contests):
    runs = folder.runs(folder.write("add.csv", f"N,{titles}\n8,0.1,0.2,0.3\n"))
    by_workload = {}
    for bundle, (name, _, _) in zip(runs, figures(runs), strict=True):
        by_workload.setdefault(bundle.workload.digest, []).append(name)
    assert list(by_workload.values()) == contests


def test_passes_that_are_published_one_at_a_time_do_not_compete_either(folder):
    path = folder.write("add.csv", "N,fwd_ms,bwd_ms\n8,0.1,0.2\n")
    (backward,) = folder.runs(path, options("", columns={"fwd_ms": "ignore"}))
    (forward,) = folder.runs(path, options("", columns={"bwd_ms": "ignore"}))
    assert forward.workload.digest != backward.workload.digest


def test_an_answer_settles_a_column_even_against_its_title(folder):
    path = folder.write("add.csv", "N,dropout_p,provider,Time (ms),TFLOPS\n8,0.1,triton,2,3\n8,0.1,torch,4,5\n")
    answers = {"dropout_p": "x", "provider": "name", "Time (ms)": "us", "TFLOPS": "ignore"}
    runs = folder.runs(path, options("", columns=answers))
    assert figures(runs) == [("triton", 2000, "ns"), ("torch", 4000, "ns")]
    assert [bundle.workload.spec["scalars"] for bundle in runs] == [{"dropout_p": {"dtype": "fp64", "value": 0.1}}] * 2


@pytest.mark.parametrize(
    "header", ["B,S,Triton,torch.std", "N,p,Foo (ms),Bar (ms)", "N,M,Triton (fp16),torch.compile max-autotune"]
)
def test_triton_s_own_layouts_need_no_answer(folder, header):
    assert len(folder.runs(folder.write("add.csv", f"{header}\n8,1,0.5,0.25\n"))) == 2


@pytest.mark.parametrize(
    "title",
    ["Softmax,H100\n2026-03-05,run 3\n\n", "Softmax,H100,\n2026-03-05,run 3,\n", "Card,Runs,By\nH100,3,Ada\n\n"],
)
def test_title_rows_of_several_cells_are_passed_over(folder, title):
    runs = folder.runs(folder.write("add.csv", title + "N,Triton,Torch\n256,0.012,0.020\n"))
    assert figures(runs) == [("Triton", 12000, "ns"), ("Torch", 20000, "ns")]


def test_a_table_is_not_taken_for_the_title_of_a_second_one(folder):
    text = "N,Triton\n8,0.5\n\nN,Torch,Liger\n8,0.6,0.7\n"
    assert "line 4: must have the 2 cells" in str(folder.error(folder.write("add.csv", text)))


@pytest.mark.parametrize(
    ("text", "digest"),
    [
        ("N,Triton\n8,0.5", "8d8daeea82b34fbc"),
        ("N,Triton (Time (ms))\n8,0.5", "fe29f60c70041e11"),
        ("N,Triton (Time [us])\n8,0.5", "eb7cb0519f3fc9f6"),
        ("N,triton_us\n8,0.5", "b5e04a387b06aa14"),
        (",N,Triton,Notes\n0,8,0.5,ok", "ec8f34ef3ef7dbf0"),
        ("N,p,Triton (tokens/s)\n8,0.1,50", "55643a4fd0c387c8"),
    ],
)
def test_a_report_keeps_the_digest_that_it_was_published_under(folder, text, digest):
    (bundle,) = folder.runs(folder.write("add.csv", text), options("us"))
    assert bundle.run.digest.startswith(f"sha256:{digest}")
