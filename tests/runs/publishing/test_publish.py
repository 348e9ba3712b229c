from dataclasses import replace
from uuid import uuid4

import pytest
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext

from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.manifest import RUN
from runs.lookup import find_run
from runs.models import Artifact, Environment, Implementation, Operation, Protocol, Run, Workload
from runs.publishing import publish as publishing
from runs.publishing.corrections import take_down_artifact
from runs.publishing.publish import publish
from runs.publishing.supersessions import supersede_run
from runs.starter import starter_bundles
from tests.records import fresh, make_bundle, make_run

pytestmark = pytest.mark.django_db


def short(bundle):
    return replace(bundle, operation=None, workload=None, implementation=None)


def test_a_bad_record_in_a_later_batch_publishes_nothing(monkeypatch):
    monkeypatch.setattr(publishing, "BATCH_RECORDS", 1)
    with pytest.raises(RecordError, match="is in the future"):
        publish([make_bundle("one"), make_bundle("two", observed="2999-01-01T00:00:00Z")])
    assert not (Run.objects.exists() or Operation.objects.exists())


def test_a_run_is_published_once_and_keeps_its_first_metadata():
    first, again = make_bundle(author="Ada"), make_bundle(author="Mallory")
    assert [(p.added, p.existing) for p in (publish([first, first]), publish([again]))] == [(1, 1), (0, 1)]
    assert Run.objects.get().implementation.project.name == "Ada"


def test_the_short_form_needs_the_index_to_hold_the_rest():
    later = make_bundle(ns=5)
    with pytest.raises(RecordError, match=f"names the workload {later.workload.digest}"):
        publish([short(later)])
    make_run()
    assert publish([short(later)]).added == 1


def test_both_ids_of_a_run_resolve_and_an_id_is_never_reused():
    run, theirs = make_run(), uuid4()
    publish([make_bundle(id=theirs)])
    assert find_run(str(theirs)) == find_run(str(run.pk)) == run
    with pytest.raises(RecordError, match="already the id of another run"):
        publish([make_bundle("other", id=theirs)])


def test_a_kernelbench_result_from_a_later_commit_is_already_held():
    publish([bundle := starter_bundles()[0]])
    later = RUN.build(bundle.run.metadata, bundle.run.spec | {"observedAt": "2026-09-01T00:00:00.000Z"})
    assert publish([replace(bundle, run=later)]).existing == 1
    assert find_run(later.digest).digest == bundle.run.digest


def test_an_import_links_a_supersession_by_either_id_and_never_turns_ours_round():
    old, theirs = make_run("old"), uuid4()
    publish([make_bundle("new", supersedes=theirs), make_bundle("old", id=theirs)])
    assert fresh(old).superseded_by.implementation.title == "new"
    first, second = make_run("first"), make_run("second")
    supersede_run(run=first, by=second)
    publish([make_bundle("second", superseded_by=first.pk)])
    assert fresh(second).standing.rank


def test_a_held_run_gains_its_files_but_not_one_that_was_taken_down(admin):
    whole = make_bundle(code="x = 1", samples="[1]")
    publish([replace(whole, artifacts=())])
    publish([whole])
    assert Run.objects.get().standing.level.label == "Reproducible"
    take_down_artifact(artifact=Artifact.objects.get(text="x = 1"), actor=admin, reason="Theirs")
    publish([whole])
    assert Run.objects.get().standing.level.label == "Reported"


def test_an_attachment_that_nothing_holds_is_refused():
    with pytest.raises(RecordError, match="names the artifact"):
        publish([make_bundle(attachments=(("profile", text_digest("x")),))])


def test_the_number_of_queries_does_not_grow_with_the_runs():
    def queries(name, count):
        with CaptureQueriesContext(connection) as captured:
            publish([make_bundle(f"{name} {n}", 1 + n, operation=name, author=name) for n in range(count)])
        return len(captured)

    queries("first", 1)
    assert queries("many", 200) == queries("other", 2)


@pytest.mark.parametrize("model", [Operation, Workload, Implementation, Protocol, Environment, Run])
@pytest.mark.parametrize("statement", ["UPDATE {} SET text = 'x'", "DELETE FROM {}"])
def test_the_database_refuses_to_change_a_manifest(model, statement):
    make_run()
    with pytest.raises(IntegrityError, match="permanent"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement.format(model._meta.db_table))


if connection.vendor == "postgresql":

    def test_a_load_tells_the_planner_how_many_rows_its_small_tables_have(monkeypatch):
        """Taking such a table for one row, the planner would join every run with each of its rows."""
        monkeypatch.setattr(publishing, "BATCH_RECORDS", 1)
        publish(make_bundle(gpu=f"Acme X{number}") for number in range(5))
        with connection.cursor() as cursor:
            cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'runs_gpu'")
            assert cursor.fetchone() == (5,)
