import hashlib
import json
import os
import subprocess
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from archive.models import Chore
from archive.syncing import sync
from archive.tasks import sync_due
from runs.models import Run
from runs.publishing.corrections import reinstate_run, retract_run
from tests.archive.catalogs import export_of
from tests.kit.importers.conftest import PROBLEM
from tests.records import fresh, make_bundle, make_run

pytestmark = pytest.mark.django_db


class Site:
    """Serves an export and its pointer on loopback."""

    def __init__(self, folder, port):
        self.folder, self.file = folder, folder / "catalog.jsonl.zst"
        self.source = f"kernelindex=http://127.0.0.1:{port}/latest.json"

    def offer(self, content, **stated):
        self.file.write_bytes(content)
        pointer = {"url": self.file.name, "sha256": hashlib.sha256(content).hexdigest(), "sizeBytes": len(content)}
        (self.folder / "latest.json").write_text(json.dumps(pointer | stated))


@pytest.fixture
def site(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield Site(tmp_path, server.server_port)
        server.shutdown()


@pytest.fixture
def content(db, tmp_path):
    return export_of([make_bundle("one"), make_bundle("two")], tmp_path / "made.zst").read_bytes()


def test_a_sync_adds_the_export_once(site, content):
    site.offer(content)
    assert [(done.added, done.existing) for done in (sync(source=site.source) for _ in range(2))] == [(2, 0), (0, 2)]


def test_a_sync_carries_over_retractions_and_undoes_no_decision_of_ours(site, admin, tmp_path):
    gone = {"retracted_at": datetime(2026, 7, 1, tzinfo=UTC), "retraction_reason": "Theirs"}
    bundles = [make_bundle("theirs", **gone), make_bundle("ours"), make_bundle("reinstated", **gone)]
    site.offer(export_of(bundles, tmp_path / "made.zst").read_bytes())
    runs = [make_run(name) for name in ("theirs", "ours", "reinstated")]
    for run in runs[1:]:
        retract_run(run=run, actor=admin, reason="Ours")
    reinstate_run(run=runs[2], actor=admin, reason="It stands")
    call_command("sync", site.source)
    found = [(run.retraction_reason, run.standing.rank) for run in map(fresh, runs)]
    assert found == [("Theirs", None), ("Ours", None), ("", 1)]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda site, content: site.file.write_bytes(content[:-1]), "ended after"),
        (lambda site, content: site.file.write_bytes(content + b"more"), "longer than"),
        (lambda site, content: site.file.write_bytes(content[::-1]), "SHA-256"),
        (lambda site, content: site.file.unlink(), "404"),
        (lambda site, content: site.offer(content[:-20]), "no catalog export"),
        (lambda site, content: site.offer(content, sizeBytes=2**40), "sizeBytes"),
        (lambda site, content: site.offer(content, url=site.file.as_uri()), "download failed"),
        (lambda site, content: site.offer(json.dumps(make_bundle().document).encode()), "no catalog export"),
        (lambda site, content: (site.folder / "latest.json").write_text("<html>"), "not JSON"),
    ],
)
def test_a_failed_or_cut_download_changes_nothing(site, content, spoil, cause, capsys):
    site.offer(content)
    spoil(site, content)
    with pytest.raises(CommandError, match="The sync of kernelindex did not finish"):
        call_command("sync", site.source)
    # The site's own log of requests goes to the same stream.
    [complaint] = [line for line in capsys.readouterr().err.splitlines() if line.startswith("kernelindex: ")]
    assert cause in complaint
    assert not Run.objects.exists()


@pytest.mark.git
def test_an_unknown_source_or_a_failed_clone_is_named(tmp_path):
    assert "choose from kernelindex, kernelbench" in str(sync(source="other"))
    assert "git could not clone it" in str(sync(source=f"kernelbench={tmp_path / 'absent'}"))


@pytest.mark.git
def test_a_later_kernelbench_commit_adds_only_what_is_new(tmp_path):
    def commit(day, *problems):
        times = {"mean": 1.37, "std": 0.2, "min": 1.28, "max": 3.1, "num_trials": 100, "hardware": "NVIDIA H100 PCIe"}
        files = {f"KernelBench/level1/{name}": PROBLEM.replace("x * 2", f"x * {name[0]}") for name in problems}
        files["results/timing/H100/baseline_time_torch.json"] = json.dumps({"level1": dict.fromkeys(problems, times)})
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        environment = os.environ | {"GIT_COMMITTER_DATE": f"2026-02-0{day}T00:00:00Z", "GIT_CONFIG_GLOBAL": os.devnull}
        for step in (["init"], ["add", "."], ["-c", "user.name=T", "-c", "user.email=t@example.org", "commit", "-mx"]):
            subprocess.run(["git", *step], cwd=tmp_path, env=environment, check=True, capture_output=True)
        done = sync(source=f"kernelbench={tmp_path}")
        return done.problems, done.added, done.existing

    assert commit(1, "1_One.py") == ((), 1, 0)
    assert commit(2, "1_One.py", "2_Two.py") == ((), 1, 1)
    assert set(Run.objects.values_list("source", flat=True)) == {"kernelbench"}


def test_the_schedule_syncs_daily_and_retries_a_failure_after_an_hour(site, content, settings):
    def hours_until_due():
        sync_due()
        return round((Chore.objects.get().due_at - timezone.now()) / timedelta(hours=1))

    settings.SYNC_SOURCES = [site.source]
    assert hours_until_due() == 1
    site.offer(content)
    assert (hours_until_due(), Run.objects.count()) == (1, 0)
    Chore.postpone(f"sync {site.source}", timedelta())
    assert (hours_until_due(), Run.objects.count()) == (24, 2)
