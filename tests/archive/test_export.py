import hashlib
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from archive import downloads, exporting
from archive.models import Chore, Export
from archive.tasks import export_due
from kernelindex_kit.records.artifact import File
from runs.models import Artifact, Run
from runs.publishing.corrections import reinstate_run, retract_run, take_down_artifact
from runs.publishing.publish import publish
from runs.publishing.supersessions import supersede_run
from tests.archive.catalogs import rows_here, rows_in, rows_of, table
from tests.records import make_bundle, make_run
from tests.reruns.fleet import make_runner, publish_claim, rerun_fully
from tests.servers import Index, embedded_environ

pytestmark = pytest.mark.django_db


def take_down(run, admin):
    take_down_artifact(artifact=Artifact.objects.get(pk=run.implementation.source_digest), actor=admin, reason="Theirs")


@pytest.fixture
def everything(starter, user, admin):
    """An index with each kind of public fact. Gives a Verified run and its runner."""
    retract_run(run=make_run("retracted", 10), actor=admin, reason="Wrong clock")
    retract_run(run=(back := make_run("reinstated", 20)), actor=admin, reason="A mistake")
    reinstate_run(run=back, actor=admin, reason="Our mistake")
    old, older, new = make_run("old", 30), make_run("older", 35), make_run("new", 40, submitter=user)
    supersede_run(run=old, by=new)
    supersede_run(run=older, by=new)
    make_run("outdated", 50, caveat="The code changed.")
    make_run("held", 60, code="x = '\u2028é'\r\n", samples="[60]")
    take_down(make_run("taken down", 70, code="secret = 1", samples="[70]"), admin)
    publish([replace(make_bundle("attached", 80), artifacts=(File.of("profile", "p.txt", "text/plain", "hot"),))])
    publish([make_bundle("new", 40, id=uuid4())])
    make_run("same name", operation="Test NORM")
    rerun_fully(claim := publish_claim(), runner := make_runner())
    return claim, runner


@pytest.mark.usefixtures("migrated_index")
def test_an_export_carries_all_but_trust_into_an_index_on_the_other_database_and_back(everything, index, tmp_path):
    claim, runner = everything
    call_command("export", tmp_path / "ours.jsonl.zst")
    (tmp_path / "sqlite").mkdir()
    with Index(tmp_path / "sqlite", environ=embedded_environ()) as other:
        other.manage("ingest", tmp_path / "ours.jsonl.zst")
        theirs = rows_in(other)
    levels = [{run["id"]: run["evidence"] for run in table(rows, "benchmark_runs")} for rows in (rows_here(), theirs)]
    assert [level[str(claim.pk)] for level in levels] == ["verified", "reproducible"]
    assert "verified" not in levels[1].values()

    index.manage("ingest", tmp_path / "sqlite/now.jsonl")
    arguments = f"name={runner.name!r}, operator='one', public_key='{runner.public_key}', hardware=''"
    index.shell(f"from reruns.runners import register_runner; register_runner({arguments})")
    assert rows_in(index) == rows_here()
    index.manage("audit")


def test_an_export_holds_nothing_private(everything, user, admin):
    text = str(rows_here())
    assert [
        secret for secret in (user.email, admin.email, user.password, "secret = 1", "Theirs") if secret in text
    ] == []


def test_ingesting_its_own_export_changes_nothing(everything, tmp_path):
    before = rows_here()
    call_command("export", tmp_path / "own.jsonl")
    call_command("ingest", tmp_path / "own.jsonl")
    assert rows_here() == before


def test_a_changed_signed_result_refuses_the_whole_file(everything, tmp_path, capsys):
    call_command("export", path := tmp_path / "own.jsonl")
    path.write_text(path.read_text().replace('"busyShare":0.99,"cases"', '"busyShare":0.98,"cases"'))
    with pytest.raises(CommandError):
        call_command("ingest", path)
    assert "signature" in capsys.readouterr().err


def test_a_failed_export_leaves_the_earlier_file(starter, tmp_path, monkeypatch):
    (path := tmp_path / "catalog.jsonl").write_text("earlier")

    def full_disk():
        raise OSError(28, "No space left on device")
        yield

    monkeypatch.setattr(exporting, "result_rows", full_disk)
    with pytest.raises(CommandError, match="No space left"):
        call_command("export", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_an_export_is_one_moment_and_keeps_no_writer_waiting(transactional_db):
    make_run("before")
    lines = []

    def publish_elsewhere():
        make_run("during", operation="Another")
        connection.close()

    class Interrupted:
        def write(self, line):
            lines.append(line)
            if b'"table":"operations"' in line:
                ThreadPoolExecutor().submit(publish_elsewhere).result(30)

    assert exporting.write_export(Interrupted(), compressed=False) == 1
    assert Run.objects.count() == 2
    assert b"during" not in b"".join(lines)


def test_the_site_offers_the_export_that_its_pointer_describes(transactional_db, starter, client, monkeypatch):
    monkeypatch.setattr(downloads, "PART_BYTES", 1000)
    assert "being prepared" in client.get("/export").text
    assert client.get("/export/latest.json").status_code == 404
    export_due()
    pointer = client.get("/export/latest.json").json()
    content = client.get(pointer["url"]).getvalue()
    assert (hashlib.sha256(content).hexdigest(), len(content)) == (pointer["sha256"], pointer["sizeBytes"])
    assert rows_of(zstd.decompress(content)) == rows_here()
    assert pointer["sha256"] in client.get("/export").text
    assert client.get("/export/other.jsonl.zst").status_code == 404


def test_the_offer_is_renewed_only_after_a_change_and_an_hour(starter):
    def stored_after(hours):
        Export.objects.update(made_at=timezone.now() - timedelta(hours=hours))
        export_due()
        return list(Export.objects.order_by("pk").values_list("runs", flat=True))

    assert stored_after(0) == stored_after(2) == [8]
    make_run("one")
    assert stored_after(0) == [8]
    assert stored_after(2) == [8, 9]
    make_run("two")
    assert stored_after(2) == [9, 10]


def test_a_takedown_ends_the_offer_at_once(admin, client):
    run = make_run(code="secret = 1")
    export_due()
    url = client.get("/export/latest.json").json()["url"]
    take_down(run, admin)
    assert client.get(url).status_code == 404
    export_due()
    assert Export.objects.count() == 1
    assert b"secret" not in zstd.decompress(b"".join(downloads.content_of(Export.objects.get())))


def test_a_log_that_is_taken_down_does_not_leave_inside_its_signed_result(admin):
    rerun_fully(publish_claim(), make_runner())
    assert len(table(rows_here(), "signed_results")) == 1
    log = Artifact.objects.get(pk=Run.objects.get(source="reruns").logs_digest)
    take_down_artifact(artifact=log, actor=admin, reason="Private")
    assert table(rows_here(), "signed_results") == []


def test_one_worker_at_a_time_holds_a_chore():
    assert [Chore.claim("export", timedelta(hours=1)) for _ in range(2)] == [True, False]
    export_due()
    assert not Export.objects.exists()
