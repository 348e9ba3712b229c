from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from kernelindex_kit.importers import liger
from runs.models import Run
from tests.kit.importers.test_liger import table

OPTIONS = ["--gpu", "L40S", "--unit", "ms", "--date", "2026-03-05"]
DROPOUT = "N,dropout_p,Triton,Torch [us],Triton std\n1024.0,0.1,0.32,500,0.01\n1024.0,0.5,0.41,690,0.01\n"


@pytest.fixture
def ingest(db, tmp_path):
    def run(text, *arguments, output=None):
        (path := tmp_path / "softmax.csv").write_text(text)
        output = output or StringIO()
        call_command("ingest", str(path), *arguments, stdout=output, stderr=output)
        return output.getvalue()

    return run


def test_a_time_in_microseconds_ranks_the_fastest_first(ingest):
    ingest("N,Triton (Time [µs]),Torch (Time [µs])\n256,12.5,20.1\n", *OPTIONS)
    assert dict(Run.objects.values_list("value", "standing__rank")) == {12500: 1, 20100: 2}


def test_an_unclear_column_is_asked_about_and_a_dry_run_says_how_each_is_read(ingest):
    with pytest.raises(CommandError, match="1 file was refused"):
        ingest(DROPOUT, *OPTIONS, output=(refusal := StringIO()))
    assert "give --column 'dropout_p=…'" in refusal.getvalue()
    assert ingest(DROPOUT, *OPTIONS, "--column", "dropout_p=x", "--dry-run").splitlines()[2:7] == [
        "  column “N”: an x value, which is part of the workload",
        "  column “dropout_p”: an x value, which is part of the workload",
        "  column “Triton”: latency of Triton in ms, lowest first",
        "  column “Torch [us]”: latency of Torch [us] in µs, lowest first",
        "  column “Triton std”: ignored, as it is derived from the results",
    ]
    assert not Run.objects.exists()
    ingest(DROPOUT, *OPTIONS, "--column", "dropout_p=x")
    assert dict(Run.objects.values_list("value", "standing__rank")) == {320e3: 1, 500e3: 2, 410e3: 1, 690e3: 2}


@pytest.mark.parametrize(
    ("answer", "cause"), [("triton=us", "no column “triton”.*“Triton”"), ("Triton=fast", "a result's unit")]
)
def test_an_answer_that_fits_no_column_publishes_nothing(ingest, answer, cause):
    with pytest.raises(CommandError, match=cause):
        ingest("N,Triton\n8,0.5\n", *OPTIONS, "--column", answer)
    assert not Run.objects.exists()


def test_a_date_may_be_typed_in_any_way_that_has_one_meaning(ingest):
    ingest("N,Triton\n8,0.5\n", *OPTIONS, "--date", "3 Sep 2024")
    assert str(Run.objects.get().observed_at.date()) == "2024-09-03"
    with pytest.raises(CommandError, match="could be 2024-03-09 or 2024-09-03"):
        ingest("N,Triton\n8,0.5\n", *OPTIONS, "--date", "3/9/2024")


def test_an_unknown_gpu_is_said_to_be_unknown_and_another_name_of_a_known_one_is_not(ingest):
    said = ingest("N,Triton\n8,0.5\n", *OPTIONS, "--gpu", "H200 PCIe")
    assert "“H200 PCIe” is not a GPU that the index knows" in said
    assert "NVIDIA H200, NVIDIA H200 NVL" in said
    assert "not a GPU" not in ingest("N,Triton\n8,0.6\n", *OPTIONS, "--gpu", "H200 SXM")
    assert Run.objects.get(value=600_000).group.gpu_id == "nvidia-h200"


def test_liger_memory_that_is_held_as_mb_is_not_published_again_as_mib(ingest, monkeypatch):
    held, new = {"metric_unit": "MB"}, {"metric_unit": "MB", "x_value": "2048"}
    with monkeypatch.context() as patch:
        patch.setattr(liger, "_MISNAMED_UNITS", {})
        ingest(table(held))
    assert "1 added, 1 already held" in ingest(table(held, new))
    assert sorted(Run.objects.values_list("group__unit", flat=True)) == ["mb", "mib"]
