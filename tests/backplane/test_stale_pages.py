"""A writer that takes no lock and calls nothing still makes the right pages stale, and no others."""

from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from accounts.models import User
from attestations.models import Category, Note
from attestations.notes import flag_note, post_attestation, post_reply, withdraw_note
from attestations.reports import file_report
from backplane import bulk
from backplane.locks import lock_scopes
from backplane.shown_on import check_declarations
from backplane.stamp_triggers import install_stamp_triggers, tables_lacking_stamp_triggers
from backplane.stamps import CATALOG, read_stamps
from kernelindex.schema import is_migrated
from reruns.leases import claim_job, fail_job, record_heartbeat
from reruns.models import Rerun, Runner
from reruns.requesting import request_rerun
from runs.models import Attachment, Gpu, Project, Run
from runs.publishing.lock import catalog_lock
from submissions.models import Submission
from submissions.review import decline_submission, reopen_submission
from submissions.sending import withdraw_submission
from tests.cached_reads import StalePageRisk
from tests.records import make_bundle, make_run
from tests.reruns.fleet import make_runner, publish_claim, start_job
from tests.submissions.drafts import approved, make_submission

pytestmark = pytest.mark.django_db


@pytest.fixture
def cached(client):
    """Gives a page, once it is certain to be in the cache."""

    def visit_twice(address):
        assert client.get(address).status_code == 200
        again = client.get(address)
        assert not again.templates
        return again.text

    return visit_twice


def execute(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def rename_by_save(project):
    project.name = "Renamed"
    project.save()


def rename_by_bulk_update(project):
    project.name = "Renamed"
    Project.objects.bulk_update([project], ["name"])


@pytest.mark.parametrize(
    "rename",
    [
        pytest.param(rename_by_save, id="save"),
        pytest.param(rename_by_bulk_update, id="bulk_update"),
        pytest.param(lambda project: Project.objects.update(name="Renamed"), id="update"),
        pytest.param(lambda project: bulk.update(Project, [{"slug": project.slug, "name": "Renamed"}]), id="bulk"),
        pytest.param(lambda project: execute("UPDATE runs_project SET name = 'Renamed'"), id="SQL"),
    ],
)
def test_any_update_of_the_catalog_shows_on_the_next_request(cached, rename):
    run = make_run()
    assert "Renamed" not in cached(run.get_absolute_url())
    rename(run.implementation.project)
    assert "Renamed" in cached(run.get_absolute_url())


NEW_GPU = {"slug": "new", "name": "New", "vendor": "", "architecture": ""}


@pytest.mark.parametrize(
    "add",
    [
        pytest.param(lambda: Gpu.objects.create(**NEW_GPU), id="create"),
        pytest.param(lambda: Gpu.objects.bulk_create([Gpu(**NEW_GPU)]), id="bulk_create"),
        pytest.param(lambda: bulk.insert(Gpu, [NEW_GPU]), id="bulk"),
        pytest.param(lambda: execute("INSERT INTO runs_gpu VALUES ('new', 'New', '', '')"), id="SQL"),
    ],
)
def test_any_insert_and_any_deletion_renews_the_catalogs_stamp(add):
    make_run()
    before = read_stamps(CATALOG)
    add()
    added = read_stamps(CATALOG)
    execute("DELETE FROM runs_gpu WHERE slug = 'new'")
    assert before != added != read_stamps(CATALOG)


def test_emptying_a_table_renews_the_catalogs_stamp():
    run = make_run(code="pass")
    Attachment.objects.create(run=run, artifact_id=run.implementation.source_digest, role="notes")
    connection.check_constraints()
    before = read_stamps(CATALOG)
    execute("TRUNCATE runs_attachment" if connection.vendor == "postgresql" else "DELETE FROM runs_attachment")
    assert read_stamps(CATALOG) != before


def test_a_note_makes_only_its_own_runs_pages_stale(client, cached, user):
    first, second = make_run("first"), make_run("second")
    cached(first.get_absolute_url())
    cached(second.get_absolute_url())

    Note.objects.bulk_create([Note(run=first, author=user, type="environment_note", body="-", html="Needs 580")])
    assert not client.get(second.get_absolute_url()).templates
    assert "Needs 580" in cached(first.get_absolute_url())

    Note.objects.update(run=second)
    assert "Needs 580" not in cached(first.get_absolute_url())
    assert "Needs 580" in cached(second.get_absolute_url())

    execute("DELETE FROM attestations_note")
    assert "Needs 580" not in cached(second.get_absolute_url())


def test_a_new_rerun_shows_on_its_runs_page(client, cached):
    run = publish_claim()
    assert "A moderator will read the code" not in cached(run.get_absolute_url())
    Rerun.objects.create(run=run, hardware=run.group.gpu, asked_for=True)
    assert "A moderator will read the code" in client.get(run.get_absolute_url()).text


def test_a_members_name_and_suspension_show_at_once(cached, user):
    run = make_run()
    post_attestation(run=run, author=user, type="environment_note", body="Needs 580")
    cached(run.get_absolute_url())
    User.objects.update(username="lovelace")
    assert "lovelace" in cached(run.get_absolute_url())
    User.objects.update(suspended_at=timezone.now())
    assert "Needs 580" not in cached(run.get_absolute_url())


def test_a_published_submission_and_its_links_renew_the_catalogs_stamp(user, admin):
    submission = approved(user, admin, make_bundle())
    before = read_stamps(CATALOG)
    Submission.objects.update(own_case=True)
    updated = read_stamps(CATALOG)
    submission.runs.clear()
    assert before != updated != read_stamps(CATALOG)


def test_what_no_cached_page_shows_leaves_the_stamps_alone(client, user, admin):
    run, runner = publish_claim(), make_runner()
    _, job = start_job(run, runner)
    note = post_attestation(run=run, author=user, type="environment_note", body="Needs 580")
    before = read_stamps(CATALOG, run.scope)

    client.force_login(user)
    user.wants_mail = False
    user.save()
    User.objects.create_user("passing").delete()
    flag_note(note=note, user=admin, reason="Off topic")
    assert record_heartbeat(runner=runner, nonce=job.nonce)
    Runner.objects.update(paused=True)
    make_submission(user, make_bundle()).delete()
    Run.objects.filter(caveat="no run has this").update(caveat="")

    assert read_stamps(CATALOG, run.scope) == before


def test_members_and_runners_at_work_never_need_the_catalogs_stamp(user, admin):
    """On PostgreSQL, a write that renewed it would wait behind every publication."""
    run, runner = publish_claim(), make_runner()
    before = read_stamps(CATALOG)

    note = post_attestation(run=run, author=user, type="environment_note", body="Needs 580")
    post_reply(parent=note, author=admin, body="So it does")
    withdraw_note(note=note, author=user)
    file_report(run=run, reporter=user, category=Category.values[0], body="The timer is wrong.")
    rerun = request_rerun(run=run, user=user)
    job = claim_job(rerun=rerun, runner=runner)
    fail_job(rerun=rerun, runner=runner, nonce=job.nonce, reason="Out of disk")
    submission = make_submission(user, make_bundle())
    decline_submission(submission=submission, actor=admin, reason="No logs")
    reopen_submission(submission=submission, actor=admin, reason="They came by mail")
    withdraw_submission(submission=submission, user=user)

    assert read_stamps(CATALOG) == before


def test_a_lock_makes_nothing_stale():
    run = make_run()
    before = read_stamps(CATALOG, run.scope)
    with catalog_lock():
        lock_scopes(run.scope)
    assert read_stamps(CATALOG, run.scope) == before


@pytest.mark.django_db(transaction=True)
def test_a_lock_is_refused_outside_a_transaction():
    with pytest.raises(RuntimeError, match="inside one"):
        lock_scopes(CATALOG)


def test_a_write_that_is_rolled_back_makes_nothing_stale():
    make_run()
    before = read_stamps(CATALOG)
    with transaction.atomic():
        Project.objects.update(name="Renamed")
        transaction.set_rollback(True)
    assert read_stamps(CATALOG) == before


def test_a_model_that_declares_nothing_fails_the_system_checks(monkeypatch):
    assert check_declarations() == []
    monkeypatch.delattr(Project, "shown_on")
    assert [error.obj for error in check_declarations()] == [Project]


def test_a_cached_page_that_reads_a_model_declared_unseen_fails_any_test(client, monkeypatch):
    run = make_run()
    monkeypatch.setattr(Project, "shown_on", None)
    with pytest.raises(StalePageRisk, match="runs_project"):
        client.get(run.get_absolute_url())


def test_a_changed_declaration_is_a_fault_until_its_triggers_replace_the_old(monkeypatch, capsys):
    make_run()
    connection.check_constraints()
    monkeypatch.setattr(Project, "shown_on", replace(Project.shown_on, except_columns=("url",)))
    with pytest.raises(CommandError, match="1 fault"):
        call_command("audit")
    assert "table runs_project: lacks a trigger that renews cached pages" in capsys.readouterr().out

    before = read_stamps(CATALOG)
    install_stamp_triggers()
    installed = read_stamps(CATALOG)
    assert installed != before
    assert tables_lacking_stamp_triggers() == []
    Project.objects.update(url="https://example.org")
    assert read_stamps(CATALOG) == installed


@pytest.mark.django_db(transaction=True)
def test_the_migration_gives_an_older_index_its_triggers_and_steps_aside_for_later_ones(monkeypatch):
    make_run()
    call_command("migrate", "backplane", "0002", verbosity=0)
    assert not is_migrated()
    before = read_stamps(CATALOG)
    Project.objects.update(name="Unnoticed")
    assert read_stamps(CATALOG) == before
    call_command("migrate", verbosity=0)
    assert is_migrated()

    # A migration could not drop or retype a column while a trigger named it.
    lacking_meanwhile = []
    unapply = MigrationExecutor.unapply_migration

    def noting(*arguments, **options):
        state = unapply(*arguments, **options)
        lacking_meanwhile.extend(tables_lacking_stamp_triggers())
        return state

    monkeypatch.setattr(MigrationExecutor, "unapply_migration", noting)
    call_command("migrate", "kernelindex", "zero", verbosity=0)
    call_command("migrate", verbosity=0)
    assert "attestations_note" in lacking_meanwhile
    assert "runs_run" not in lacking_meanwhile

    assert tables_lacking_stamp_triggers() == []
    migrated = read_stamps(CATALOG)
    Project.objects.update(name="Noticed")
    assert before != migrated != read_stamps(CATALOG)
