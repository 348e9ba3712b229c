import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from uuid import uuid7

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from archive.auditing import Audit
from archive.ingesting import ingest
from backplane import waiting_writers
from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.records.bundle import History
from kernelindex_kit.records.errors import RecordError
from runs.models import Listing, Operation, Run, Standing
from runs.publishing import loading
from runs.publishing import publish as publishing
from runs.publishing.lock import catalog_lock
from tests.records import make_bundle
from tests.writers import wait_for_a_waiting_writer

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def _one_record_a_step(monkeypatch):
    monkeypatch.setattr(publishing, "BATCH_RECORDS", 1)
    monkeypatch.setattr(loading, "TRANSACTION_SECONDS", 0)


def bundles(count):
    return [make_bundle(f"kernel {number}", 1000 + 100 * number) for number in range(count)]


def ingested(records):
    return ingest(reading=Reading("file", "bundles", records))


def write_to_the_catalog():
    """Gives the numbers of runs and of standings that a writer finds when it has its turn."""
    try:
        with catalog_lock():
            return Run.objects.count(), Standing.objects.count()
    finally:
        connection.close()


def test_a_writer_that_waits_goes_before_the_next_batch_and_finds_every_run_ranked(monkeypatch):
    write, writers = publishing.Batch.write, []

    def write_while_another_waits(batch):
        write(batch)
        writers.append(pool.submit(write_to_the_catalog))
        wait_for_a_waiting_writer()

    # On a busy machine the writer may need more than the usual second.
    monkeypatch.setattr(waiting_writers, "LONGEST_PAUSE_SECONDS", 30)
    monkeypatch.setattr(publishing.Batch, "write", write_while_another_waits)
    with ThreadPoolExecutor(4) as pool:
        assert ingested(bundles(4)).added == 4
    assert [writer.result() for writer in writers] == [(1, 1), (2, 2), (3, 3), (4, 4)]


def test_operations_with_many_runs_enter_search_in_separate_steps(monkeypatch):
    monkeypatch.setattr(loading, "RUNS_INDEXED_AT_ONCE", 4)
    index_operations, steps = loading.index_operations, []

    def count_and_index(digests):
        steps.append(len(digests))
        index_operations(digests)

    monkeypatch.setattr(loading, "index_operations", count_and_index)
    ingested([make_bundle(name, operation=f"Norm {number}") for number in range(5) for name in ("one", "two")])
    assert [count for count in steps if count] == [2, 2, 1]
    assert Listing.objects.count() == 5


def test_ctrl_c_leaves_a_sound_index_and_says_how_to_finish(monkeypatch, tmp_path, capsys):
    (path := tmp_path / "runs.jsonl").write_text("\n".join(json.dumps(bundle.document) for bundle in bundles(3)))
    write = publishing.Batch.write

    def write_until_interrupted(batch):
        write(batch)
        if Run.objects.count() == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(publishing.Batch, "write", write_until_interrupted)
        call_command("ingest", path)
    assert "repeat the command" in capsys.readouterr().err
    assert Run.objects.count() == 1
    assert list(Audit().faults()) == []
    call_command("ingest", path)
    assert Listing.objects.get().runs_read == 3


def test_a_file_is_read_without_the_lock():
    def records():
        yield from bundles(2)
        writer = threading.Thread(target=write_to_the_catalog)
        writer.start()
        writer.join(10)
        assert not writer.is_alive()

    assert ingested(records()).added == 2


def test_a_dry_run_writes_nothing_and_so_takes_no_lock(tmp_path):
    (path := tmp_path / "runs.jsonl").write_text("\n".join(json.dumps(bundle.document) for bundle in bundles(2)))
    with CaptureQueriesContext(connection) as queries:
        call_command("ingest", path, "--dry-run")
    writes = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")
    assert queries
    assert [query["sql"] for query in queries if query["sql"].startswith(writes)] == []


TAKEN_ID = uuid7()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda bundle: replace(bundle, operation=None), "names the operation"),
        (lambda bundle: replace(bundle, workload=None), "names the workload"),
        (lambda bundle: replace(bundle, implementation=None), "names the implementation"),
        (lambda bundle: replace(bundle, history=History(attachments=(("logs", "sha256:" + "0" * 64),))), "artifact"),
        (lambda bundle: replace(bundle, history=History(id=TAKEN_ID)), "already the id of another run"),
    ],
)
def test_a_fault_in_the_last_batch_adds_nothing_and_reads_as_publish_words_it(spoil, cause):
    first = replace(make_bundle("first"), history=History(id=TAKEN_ID))
    records = [first, spoil(make_bundle("last", operation="another", size=7))]
    done = ingested(records)
    assert cause in str(done)
    assert not Operation.objects.exists()
    with pytest.raises(RecordError) as refusal:
        publishing.publish(records)
    assert refusal.value.problems == done.problems


def test_a_run_may_lean_on_an_earlier_batch_and_be_superseded_by_a_later_one():
    successor_id = uuid7()
    old = replace(make_bundle("kernel", 1000), history=History(id=uuid7(), superseded_by=successor_id))
    successor = replace(make_bundle("kernel", 2000), history=History(id=successor_id), operation=None, workload=None)
    done = ingested([old, successor, old])
    assert (done.added, done.existing) == (2, 1)
    assert Run.objects.get(pk=old.history.id).superseded_by_id == successor_id
    assert list(Audit().faults()) == []
