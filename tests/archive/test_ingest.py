import json
import signal
from compression import zstd
from dataclasses import replace

import pytest
import yaml
from django.core.management import CommandError, call_command

from archive.auditing import Audit
from kernelindex_kit.records.artifact import File
from runs.models import Group, Run
from tests.archive.catalogs import export_of, rows_here, rows_in, table
from tests.records import make_bundle

pytestmark = pytest.mark.django_db


def write(path, *bundles):
    path.write_text("\n".join(json.dumps(bundle.document) for bundle in bundles))
    return path


def totals(capsys, *arguments):
    call_command("ingest", *arguments, "--json")
    return json.loads(capsys.readouterr().out)


def test_repeating_an_ingest_adds_nothing_in_json_or_yaml(tmp_path, capsys):
    write(tmp_path / "a.json", bundle := make_bundle())
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(bundle.document))
    assert totals(capsys, tmp_path) == {"added": 1, "existing": 1, "skipped": 0, "errors": 0}
    assert totals(capsys, tmp_path)["added"] == 0


def test_a_dry_run_counts_like_a_real_one_and_publishes_nothing(tmp_path, capsys):
    paths = [write(tmp_path / name, make_bundle()) for name in ("a.json", "b.json")]
    dry = totals(capsys, *paths, "--dry-run")
    assert not Run.objects.exists()
    assert dry == totals(capsys, *paths)


def test_a_bad_file_adds_nothing_names_its_fault_and_does_not_stop_the_others(tmp_path, capsys):
    bad = write(tmp_path / "bad.jsonl", make_bundle("one"), make_bundle("two", observed="2999-01-01T00:00:00Z"))
    with pytest.raises(CommandError, match="1 file was refused"):
        call_command("ingest", bad, write(tmp_path / "good.json", make_bundle("three")), "--json")
    printed = capsys.readouterr()
    assert f"{bad}: line 2: run.spec.observedAt: is in the future" in printed.err
    assert json.loads(printed.out) == {"added": 1, "existing": 0, "skipped": 0, "errors": 1}
    assert Run.objects.get().implementation.title == "three"


def test_options_say_what_a_file_does_not(tmp_path, capsys):
    (path := tmp_path / "softmax.csv").write_text("N,Triton\n1024,0.5\n")
    with pytest.raises(CommandError):
        call_command("ingest", path)
    assert "--gpu" in capsys.readouterr().err
    assert totals(capsys, path, "--gpu=L40S", "--unit=ms", "--date=2026-01-02")["added"] == 1
    assert Run.objects.get().value == 500_000


def test_the_public_export_keeps_its_ids_digests_keys_and_dates(export_file, capsys):
    assert totals(capsys, export_file) == {"added": 7857, "existing": 0, "skipped": 722, "errors": 0}
    with zstd.open(export_file, "rt") as lines:
        theirs = table(map(json.loads, lines), "benchmark_runs")
    ours = table(rows_here(), "benchmark_runs")

    def identities(runs):
        return {(r["id"], r["runDigest"], r["comparisonKey"], r["publishedAt"][:19]) for r in runs}

    assert identities(ours) == identities(theirs)
    assert Group.objects.count() == 1912
    assert list(Audit().faults()) == []


KILLED_MIDWAY = """
import os, signal
from django.core.management import call_command
from runs.publishing import loading, publish
publish.BATCH_RECORDS, loading.TRANSACTION_SECONDS = 100, 0
refresh_groups = publish.refresh_groups
def refresh_or_die(keys):
    if Run.objects.count() > 300:
        os.kill(os.getpid(), signal.SIGKILL)
    refresh_groups(keys)
publish.refresh_groups = refresh_or_die
call_command("ingest", "{}")
"""


@pytest.mark.usefixtures("migrated_index")
def test_an_ingest_that_was_killed_or_ran_beside_another_ends_like_any_other(index, tmp_path):
    bundles = [make_bundle(f"kernel {n}", 1000 + n % 90, size=1 + n % 3) for n in range(600)]
    whole = export_of(bundles, tmp_path / "whole.jsonl")
    lines = whole.read_text().splitlines(keepends=True)
    (part := tmp_path / "part.jsonl").write_text("".join(lines[:-300] + lines[-1:]))
    call_command("ingest", whole)

    assert index.manage("shell", "-c", KILLED_MIDWAY.format(whole), check=False).returncode == -signal.SIGKILL
    runs, standings = map(int, index.shell("print(Run.objects.count(), Standing.objects.count())").split())
    assert 200 < runs == standings <= 300
    index.manage("audit")
    together = [index.spawn("ingest", path) for path in (part, whole, whole)]
    assert [process.wait() for process in together] == [0, 0, 0], index.log.read_text()
    assert rows_in(index) == rows_here()
    assert index.shell("print(Listing.objects.get().runs_read)") == "600"
    index.manage("audit")


def test_a_suite_s_workloads_file_survives_an_export(tmp_path):
    file = File.of("workloads", "workload.jsonl", "application/jsonl", '{"axes": {}}\n')
    call_command("ingest", export_of([replace(make_bundle(), artifacts=(file,))], tmp_path / "theirs.jsonl"))
    assert list(Run.objects.get().attachments.values_list("role", "artifact__text")) == [(file.role, file.text)]
