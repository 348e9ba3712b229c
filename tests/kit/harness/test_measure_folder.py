import pytest

from kernelindex_kit.host_check.trials import KERNELS
from kernelindex_kit.importers.measurement import read_telemetry
from kernelindex_kit.records.bundle import parse_bundle
from kernelindex_kit.records.job import read_file
from kernelindex_kit.runner import cli
from kernelindex_kit.runner.commands import measure
from tests.kit.harness.measuring import shared_batch

KERNEL = "from reference import Model\nclass ModelNew(Model):\n    def forward(self, x):\n        return {}\n"


@pytest.fixture
def measure_folder(tmp_path, monkeypatch, capsys):
    """Gives the exit status and the lines printed."""
    monkeypatch.setattr(measure, "Batch", shared_batch)
    (tmp_path / "kernels").mkdir()

    def run(*arguments):
        options = ["--out", str(tmp_path / "out"), "--device", "cpu", "--threads", "1", "--samples", "1"]
        status = cli.main(["measure", str(tmp_path / "kernels"), *options, *arguments])
        printed = capsys.readouterr()
        return status, (printed.out + printed.err).splitlines()

    return run


def test_a_folder_is_measured_whole_and_only_what_changed_is_measured_again(measure_folder, tmp_path):
    kernels, out = tmp_path / "kernels", tmp_path / "out"
    (kernels / "double.py").write_text((KERNELS / "double.py").read_text())
    (kernels / "double_add.py").write_text(KERNEL.format("x + x"))
    (kernels / "double_wrong.py").write_text(KERNEL.format("x * x"))
    (kernels / "cut_off.json").write_text("{")

    status, lines = measure_folder("--author", "Ada")
    assert status == 2
    assert lines[0].startswith("[1/4] cut_off.json: not measured.")
    assert lines[3].startswith("[4/4] double_wrong.py: incorrect_numerical. The output is off by")
    assert lines[4].startswith("In all: 2 passed, 1 did not, 1 not measured.")
    bundles = {path.name: read_file(path, parse_bundle) for path in out.iterdir()}
    assert bundles["double_add.py.bundle.json"].implementation.metadata["authors"] == [{"name": "Ada"}]
    assert {"name": "Ada"} not in bundles["double.py.bundle.json"].implementation.metadata.get("authors", [])

    (kernels / "cut_off.json").unlink()
    (kernels / "double_wrong.py").write_text(KERNEL.format("2 * x"))
    status, lines = measure_folder("--author", "Ada")
    assert status == 0
    assert [line.endswith("(measured before)") for line in lines[:3]] == [True, True, False]

    (kernels / "double_add.py").unlink()
    (kernels / "double_wrong.py").unlink()
    _, lines = measure_folder("--samples", "2")
    assert not lines[0].endswith("(measured before)")


def test_a_kernel_is_measured_again_when_it_is_held_to_another_problem(measure_folder, tmp_path):
    kernels = tmp_path / "kernels"
    problem = (KERNELS / "double.py").read_text()
    (kernels / "double.py").write_text(problem)
    (kernels / "double_own.py").write_text(f"{problem}\nclass ModelNew(Model): ...\n")
    measure_folder()

    (kernels / "double.py").unlink()
    _, lines = measure_folder()
    assert lines[0].startswith("[1/2] double_own.py: passed")
    assert not lines[0].endswith("(measured before)")


def test_a_timeout_is_kept_only_until_the_limit_changes(measure_folder, tmp_path):
    problem = (KERNELS / "double.py").read_text()
    (tmp_path / "kernels/slow.py").write_text(f"{problem}\nimport time\ntime.sleep(1.5)\n")
    measure_folder("--timeout", "1")
    bundle = read_file(tmp_path / "out/slow.py.bundle.json", parse_bundle)
    assert read_telemetry(bundle)["time limit (s)"] == "1"

    _, lines = measure_folder("--timeout", "1")
    assert lines[0] == "[1/1] slow.py: timeout (measured before)"
    _, lines = measure_folder()
    assert lines[0].startswith("[1/1] slow.py: passed")


@pytest.mark.parametrize(
    ("arguments", "cause"), [([], "holds no KernelBench problem"), (["--case", "1"], "not with a folder")]
)
def test_a_folder_that_cannot_be_measured_is_refused_with_the_cause(measure_folder, tmp_path, arguments, cause):
    status, (line,) = measure_folder(*arguments)
    assert (status, cause in line, (tmp_path / "out").exists()) == (2, True, False)
