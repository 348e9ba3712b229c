import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

import kernelindex_kit.policy.hardware
from kernelindex_kit.harness import Batch, Cancelled, Limits, Machine, RunnerTrouble, describe_environment, linux
from kernelindex_kit.harness.sandbox import sandbox_command
from kernelindex_kit.policy.hardware import card_of
from tests.kit.harness.measuring import CPU, FIXTURES, ending, kernel, measured, on_both, written

ADOPT_ORPHANS = 36


@pytest.fixture(autouse=True)
def _nothing_is_left_running():
    """A job's processes are known by their readiness to be killed, which they inherit. None can slip out of sight."""
    linux.call("prctl", ADOPT_ORPHANS, 1, 0, 0, 0)
    yield
    descendants = psutil.Process().children(recursive=True)
    linux.call("prctl", ADOPT_ORPHANS, 0, 0, 0, 0)
    living = [process for process in descendants if process.status() != psutil.STATUS_ZOMBIE]
    assert not [process for process in living if Path(f"/proc/{process.pid}/oom_score_adj").read_text() == "1000\n"]


@pytest.fixture
def alone():
    """For a task that must see this test's variables, and so cannot share the other tests' launchers."""
    return Batch(reuse=False)


@on_both
def test_neither_kernel_nor_reference_reaches_the_key_or_a_loopback_server(tmp_path, machine):
    key, path = tmp_path / "runner.key", tmp_path / "pries.py"
    key.write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        text = (FIXTURES / "unruly/pries.py").read_text()
        path.write_text(text.replace("KEY_FILE", str(key)).replace("PORT", str(server.getsockname()[1])))
        outside = subprocess.check_output([sys.executable, path], text=True)
        inside = kernel(path, machine=machine, samples=2)["log"]
    assert outside == "key reached\nserver reached\n"
    assert (inside.count("key refused"), inside.count("server refused"), inside.count("reached")) == (2, 2, 0)


def test_a_hidden_file_stays_hidden_inside_a_visible_folder():
    path = Path(kernelindex_kit.policy.hardware.__file__)

    def read(*hidden):
        return subprocess.run([*sandbox_command(hidden=hidden, gpu=False), "cat", path], capture_output=True).stdout

    assert read() == path.read_bytes()
    assert read(path) == read(path.parent) == b""


def test_a_kernel_inherits_no_variables_and_its_log_names_no_home(tmp_path, monkeypatch, alone):
    monkeypatch.setenv("REDIS_URL", "redis://:password@broker")
    subject = written(tmp_path, "x * x", new="print(os.environ.get('REDIS_URL'), '/home/ada/k.py\\0') or x * x")
    assert set(measured(subject, samples=1, batch=alone)["log"].splitlines()) == {"None ~/k.py"}


@on_both
def test_a_kernel_that_hangs_times_out(machine):
    assert ending(kernel("unruly/hangs.py", machine=machine, limits=Limits(seconds=2))) == ("timeout", "unproven")


@on_both
def test_a_kernel_that_forks_is_stopped_with_all_its_children(machine):
    measurement = kernel("unruly/forks.py", machine=machine, limits=Limits(processes=30))
    assert ending(measurement) == ("resource_exceeded", "unproven")


def test_trusted_code_runs_without_a_sandbox_and_leaves_no_children():
    measurement = kernel("unruly/forks.py", trusted=True, sandbox=False, limits=Limits(processes=30))
    assert (measurement["status"], measurement["sandboxed"]) == ("resource_exceeded", False)


def test_untrusted_code_is_refused_without_a_sandbox(monkeypatch, tmp_path, alone):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RunnerTrouble, match="needs the sandbox, but bubblewrap is not installed"):
        kernel("unruly/hangs.py", batch=alone)


def test_a_kernel_that_fills_memory_is_the_runners_trouble():
    with pytest.raises(RunnerTrouble, match="Out of memory"):
        kernel("unruly/fills_memory.py", limits=Limits(memory_bytes=3 << 29))


def test_a_cancelled_task_ends():
    with pytest.raises(Cancelled):
        kernel("unruly/hangs.py", cancelled=lambda: True)


def test_a_module_that_this_machine_lacks_is_the_runners_trouble(tmp_path):
    with pytest.raises(RunnerTrouble, match="No module named 'not_installed'"):
        measured(written(tmp_path, "x * x", new="__import__('not_installed')"))


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        ("os.abort()", ("runtime_error", "unproven")),
        ("(x * x)[1:]", ("incorrect_shape", "failed")),
        ("(x * x).double()", ("incorrect_dtype", "failed")),
    ],
)
def test_a_broken_kernel_gets_a_status_that_names_the_fault(tmp_path, new, expected):
    assert ending(measured(written(tmp_path, "x * x", new=new))) == expected


def test_a_cpu_is_known_by_its_model_and_threads():
    card = card_of(describe_environment(CPU)["hardware"])
    assert (card.vendor, card.exact) == ("cpu", True)
    assert card.name.endswith("(1 thread)")


def test_a_device_that_is_not_there_is_never_replaced_by_the_cpu():
    with pytest.raises(RunnerTrouble):
        kernel("unruly/hangs.py", machine=Machine("cuda:99"))


def test_the_worker_stays_free_of_pytorch():
    check = "import sys, kernelindex_kit.runner.commands.measure; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], cwd=Path(__file__).parents[3]).returncode == 0


def test_packages_on_pythonpath_are_importable_and_its_other_folders_stay_hidden(tmp_path, monkeypatch, alone):
    (tmp_path / "site/carried-1.dist-info").mkdir(parents=True)
    (tmp_path / "site/carried.py").write_text("FACTOR = 1")
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path / 'site'}:{tmp_path}")
    new = f"print(os.listdir('{tmp_path}')) or x * x * __import__('carried').FACTOR"
    measurement = measured(written(tmp_path, "x * x", new=new), samples=1, batch=alone)
    assert (measurement["status"], set(measurement["log"].splitlines())) == ("passed", {"['site']"})


def test_a_missing_pytorch_is_named_in_one_line(alone):
    with pytest.raises(RunnerTrouble, match=r"^The harness needs PyTorch and NumPy, and could not load: \w+Error: .*$"):
        kernel("unruly/hangs.py", batch=alone, hidden=(Path(torch.__file__).parent,))
