import fcntl
import io
import os
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest
from django.core.management import CommandError, call_command

from archive.syncing import sync
from kernelindex_kit.importers.gpumode_task import parse_task
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.digests import text_digest
from reruns.claims import attached_files
from runs.models import Artifact
from runs.publishing.corrections import take_down_artifact
from runs.publishing.publish import publish
from tests.archive.catalogs import rows_here, table
from tests.archive.exported_runs import TASK_PATH, publish_submission
from tests.archive.hub import serving
from tests.records import fresh

pytestmark = pytest.mark.django_db

ONE = "def custom_kernel(data):\n    return data + data  # µ\n"
TWO = "def custom_kernel(data):\r\n    return 2 * data\r\n"
TASK = """
files:
  - {name: submission.py, source: "@SUBMISSION@"}
  - {name: reference.py, source: reference.py}
  - {name: utils.py, source: ../utils.py}
lang: py
benchmarks:
  - {n: 4096}
"""


def parquet(codes_by_submission, kind=pyarrow.large_string()):  # noqa: B008
    """With the names and types of KernelBot's own export."""
    columns = {
        "submission_id": pyarrow.array(codes_by_submission.keys(), pyarrow.int64()),
        "file_name": ["submission.py"] * len(codes_by_submission),
        "code": pyarrow.array(codes_by_submission.values(), kind),
    }
    return written(columns)


def written(columns):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), file, compression="snappy")
    return file.getvalue()


@pytest.fixture
def hub():
    with serving("GPUMODE/kernelbot-data", "main") as hub:
        strangers = {number: f"# {number**20}" for number in range(100, 400)}
        hub.files = {
            "README.md": b"# KernelBot",
            "leaderboards.parquet": written({"id": [398], "name": ["double"]}),
            "small.parquet": parquet({1: ONE, 7: None}),
            "large.parquet": parquet(strangers | {2: TWO}),
        }
        yield hub


@pytest.fixture
def runs():
    return publish_submission(1, ONE), publish_submission(2, TWO)


def sync_from(hub):
    return sync(source=f"gpumode-code={hub.address}")


def test_it_takes_only_the_named_files_and_the_licence_goes_with_each(hub, runs, settings):
    assert str(sync_from(hub)) == "gpumode-code: added 2 source files"
    assert all(fresh(run).standing.holds_source for run in runs)
    exported = table(rows_here(), "artifacts")
    assert {row["text"] for row in exported} == {ONE, TWO}
    for row in exported:
        assert row["provenance"]["license"] == "June 9 Researcher Reciprocity License v1.0"
        assert "GPU Mode and the KernelBot dataset" in row["provenance"]["notice"]
        assert "train" in row["provenance"]["notice"]
    assert not list(settings.SYNC_DIR.rglob("*.part"))


@pytest.mark.parametrize(
    "content",
    [
        lambda: parquet({2: "\\x" + TWO.encode().hex()}),
        lambda: parquet({2: TWO.encode()}, pyarrow.binary()),
        lambda: parquet({2: TWO.replace("\r\n", "\n")}),
        lambda: parquet({99: TWO}),
        lambda: written({"code": [TWO]}),
    ],
)
def test_code_is_found_however_the_table_holds_it(hub, runs, content):
    hub.files["large.parquet"] = content()
    assert sync_from(hub).still_missing == 0
    assert Artifact.objects.get(pk=text_digest(TWO)).text == TWO


def test_code_with_the_wrong_digest_is_refused(hub, runs):
    hub.files["large.parquet"] = parquet({2: TWO + "import os"})
    assert str(sync_from(hub)).splitlines() == [
        "gpumode-code: added 1 source file; still lacks 1 source file",
        f"  refused submission-2: its code is {text_digest(TWO + 'import os')}, not {text_digest(TWO)}",
    ]
    assert list(Artifact.objects.values_list("text", flat=True)) == [ONE]


@pytest.mark.parametrize(("serves_ranges", "resumed_at"), [(True, 1000), (False, 0)])
def test_a_cut_download_goes_on_where_it_stopped(hub, runs, serves_ranges, resumed_at, capsys):
    hub.serves_ranges = serves_ranges
    hub.cuts["large.parquet"] = 1000
    with pytest.raises(CommandError, match="did not finish"):
        call_command("sync", f"gpumode-code={hub.address}")
    assert "added 1 source file; still lacks 1" in capsys.readouterr().err
    hub.downloads.clear()
    assert str(sync_from(hub)) == "gpumode-code: added 1 source file"
    assert hub.downloads == [("large.parquet", resumed_at)]


def test_a_table_that_changed_since_the_cut_starts_afresh(hub, runs):
    hub.cuts["large.parquet"] = 1000
    sync_from(hub)
    hub.files["large.parquet"] = parquet({3: "# new", 2: TWO})
    assert sync_from(hub).still_missing == 0


def test_a_table_is_read_again_only_for_a_file_that_was_not_sought_in_it(hub, runs):
    publish_submission(3, "# nowhere")
    sync_from(hub)
    hub.downloads.clear()
    assert (sync_from(hub).still_missing, hub.downloads) == (1, [])
    publish_submission(100, f"# {100**20}")
    assert sync_from(hub).added["source"] == 1


@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda content: content[::-1], "SHA-256"), (lambda content: content + b"!", "longer than")]
)
def test_a_spoiled_download_is_thrown_away(hub, runs, spoil, cause):
    hub.spoiled["large.parquet"] = spoil(hub.files["large.parquet"])
    assert cause in str(sync_from(hub).problems[0])
    hub.spoiled.clear()
    assert sync_from(hub).still_missing == 0


def test_a_table_that_is_not_parquet_is_named_and_the_others_are_read(hub, runs):
    hub.files["broken.parquet"] = b"version 1"
    done = sync_from(hub)
    assert (done.still_missing, done.problems) == (0, ())
    assert "broken.parquet: cannot be read as Parquet" in done.refusals[0]


def test_a_takedown_stays_down(hub, runs, admin):
    sync_from(hub)
    take_down_artifact(artifact=Artifact.objects.get(pk=text_digest(ONE)), actor=admin, reason="Its author asked.")
    assert str(sync_from(hub)) == "gpumode-code: added nothing"
    assert Artifact.objects.get(pk=text_digest(ONE)).text == ""


def test_a_file_that_came_another_way_gains_the_licence(hub, runs):
    publish([File.of_code("source", "main.py", ONE)])
    sync_from(hub)
    assert "Reciprocity" in Artifact.objects.get(pk=text_digest(ONE)).license


def test_two_syncs_do_not_share_a_download(hub, runs, settings):
    (settings.SYNC_DIR / "gpumode-code").mkdir(parents=True)
    with (settings.SYNC_DIR / "gpumode-code/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another sync" in str(sync_from(hub))


def test_an_address_that_is_no_data_set_is_named(hub, runs):
    assert "is not a data set's address" in str(sync(source=f"gpumode-code={hub.origin}"))
    assert "404" in str(sync(source=f"gpumode-code={hub.origin}/datasets/no/such"))


@pytest.mark.one_setup
@pytest.mark.exhaustive
def test_the_site_does_not_load_pyarrow():
    program = "import sys, kernelindex.wsgi, kernelindex.urls, archive.tasks; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    for step in (["init"], ["add", "."], ["-c", "user.name=T", "-c", "user.email=t@example.org", "commit", "-mx"]):
        subprocess.run(["git", *step], cwd=folder, env=environment, check=True, capture_output=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()


@pytest.mark.git
def test_the_repository_gives_each_task_and_the_submissions_in_its_history(runs, tmp_path):
    folder = tmp_path / "reference-kernels"
    commit(folder, {"problems/demo/double_py/submission.py": ONE})
    files = {
        TASK_PATH: TASK,
        "problems/demo/double_py/reference.py": "def ref_kernel(data): ...",
        "problems/demo/double_py/submission.py": "# rewritten",
        "problems/demo/utils.py": "",
    }
    head = commit(folder, files)
    done = sync(source=f"gpumode-tasks={folder}")
    assert str(done) == "gpumode-tasks: added 1 reference, 1 source file; still lacks 1 source file"
    reference = Artifact.objects.get(pk=attached_files(runs[0])["reference"])
    assert parse_task(reference.text)["files"].keys() == {"reference.py", "utils.py"}
    assert reference.origin_url == f"https://github.com/gpu-mode/reference-kernels/blob/{head}/{TASK_PATH}"
    assert "GPU Mode and reference-kernels" in reference.notice


@pytest.mark.git
@pytest.mark.parametrize("listed", ["../utils.py", "../../../../outside.py"])
def test_a_task_whose_files_the_repository_lacks_is_refused(runs, tmp_path, listed):
    (tmp_path / "outside.py").write_text("secret")
    files = {TASK_PATH: TASK.replace("../utils.py", listed), "problems/demo/double_py/reference.py": ""}
    commit(tmp_path / "reference-kernels", files)
    assert "is not in the repository" in str(sync(source=f"gpumode-tasks={tmp_path / 'reference-kernels'}"))
    assert attached_files(runs[0]) == {}
