from dataclasses import replace
from unittest.mock import patch

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from archive.auditing import Audit
from backplane.stamps import CATALOG, read_stamps
from kernelindex_kit.records.manifest import PROJECT
from runs.models import Artifact, Project
from runs.publishing.publish import publish
from submissions import contents
from tests.archive.catalogs import export_of, rows_here
from tests.records import fresh, make_bundle, make_run, make_user
from tests.submissions.drafts import approved, previewed


def causes(draft):
    return [(problem["line"], problem["path"]) for problem in draft.preview["problems"]]


def test_a_submission_cannot_borrow_a_project_s_or_an_implementation_s_name(user, admin):
    theirs = make_run("flash", author="PyTorch")
    project = PROJECT.build({"name": "pytorch"}, {"name": "PyTorch"})
    bundle = replace(make_bundle("Flash", 5, author="PyTorch"), project=project)
    run = approved(user, admin, bundle).runs.get()
    assert (run.source_id, run.submitter, run.digest) == ("community", user, bundle.run.digest)
    assert run.implementation.project.name == "ada (community)"
    assert run.implementation.slug != theirs.implementation.slug
    assert "authors" not in run.implementation.manifest.metadata
    assert Project.objects.get(pk="pytorch").run_count == 1


def test_a_run_of_another_project_s_implementation_gets_a_copy_of_its_own_once(user, admin):
    theirs = make_run("flash")
    submission = approved(user, admin, make_bundle("flash", 5))
    second = approved(make_user("bob"), admin, make_bundle("flash", 6))
    assert (submission.preview["copied"], submission.runs.get().implementation.title) == (1, "flash (submitted copy)")
    assert len({run.implementation.project for run in (theirs, submission.runs.get(), second.runs.get())}) == 3
    assert previewed(user, make_bundle("flash", 5)).preview["existing"] == 1


@pytest.mark.parametrize("source", ["kernelbench", "sol-execbench", "reruns", "examples", "nvidia-official"])
def test_a_submission_cannot_speak_for_a_source(user, source):
    assert causes(previewed(user, make_bundle(), make_bundle(source=source))) == [(2, "run.spec.sourceNative.source")]


def test_a_submission_changes_no_row_that_exists(user, admin):
    held = make_bundle("held", code="x = 1")
    make_run("held", code="x = 1", samples="[1]", size=1)
    before = [row for row in rows_here() if row["table"] != "end"]
    renamed = make_bundle("mine", size=2)
    metadata = renamed.operation.metadata | {"title": "Defaced"}
    renamed = replace(renamed, operation=replace(renamed.operation, metadata=metadata))
    submission = approved(user, admin, renamed, held)
    after = rows_here()
    assert [row for row in before if row not in after] == []
    assert "Defaced" not in str([after, submission.preview])
    assert Artifact.objects.count() == 2


def test_a_new_operation_leaves_its_plain_slug_to_a_source(user, admin):
    approved(user, admin, make_bundle(operation="RMS norm"))
    assert make_run("theirs", operation="RMS Norm").group.operation.slug == "rms-norm"


def test_the_short_form_is_taken_only_for_one_s_own_implementation(user, admin):
    def short(name):
        return replace(make_bundle(name, 7), operation=None, workload=None, implementation=None)

    make_run("theirs")
    approved(user, admin, make_bundle("mine"))
    assert causes(previewed(user, short("mine"), short("theirs"), short("unknown"))) == [
        (2, "run.spec.implementationDigest"),
        (3, "run.spec.implementationDigest"),
    ]
    assert approved(user, admin, short("mine")).runs.get().implementation.title == "mine"


def test_every_problem_is_listed_by_line(user):
    future, orphan = make_bundle(observed="2999-01-01T00:00:00Z"), replace(make_bundle(operation="X"), operation=None)
    draft = previewed(user, future, make_bundle(), orphan)
    assert causes(draft) == [(1, "run.spec.observedAt"), (3, "workload.spec.operationSpecDigest")]
    assert not draft.is_ready


def test_too_many_runs_are_refused(user, monkeypatch):
    monkeypatch.setattr(contents, "MOST_RUNS", 1)
    assert "limit of 1 runs" in previewed(user, make_bundle("a"), make_bundle("b")).preview["problems"][0]["cause"]


def test_a_preview_ranks_as_publishing_does_and_takes_no_lock(user, admin):
    for ns in (100, 200, 300):
        make_run(f"rival {ns}", ns, interval=(ns - 10, ns + 10))
    bundles = [
        make_bundle("tied", 205, interval=(195, 215)),
        make_bundle("best", 50),
        make_bundle("failed", 1, status="runtime_error"),
        make_bundle("alone", size=1),
        *(make_bundle(f"rate {rate}", figure=(rate, "gb_s")) for rate in (1, 2)),
    ]
    stamp = read_stamps(CATALOG)
    with patch("runs.publishing.lock.lock_scopes") as lock:
        rows = previewed(user, *bundles).preview["runs"]
    lock.assert_not_called()
    assert read_stamps(CATALOG) == stamp
    runs = {run.digest: run for run in approved(user, admin, *bundles).runs.whole()}
    ranks = [row["rank"] for row in rows]
    assert ranks == [runs[row["digest"]].standing.rank for row in rows] == [3, 1, None, 1, 2, 1]
    assert rows[0]["size"] == runs[rows[0]["digest"]].group.size == 5


def test_a_preview_says_that_a_leaderboard_ranks_only_verified_submissions(user, admin):
    make_run("leader", 100, source="sol-execbench")
    submission = approved(user, admin, make_bundle("mine", 1))
    row = submission.preview["runs"][0]
    assert (row["unranked"], row["rank"], submission.runs.get().standing.rank) == ("Awaits verification", 1, None)


def test_a_preview_s_queries_do_not_grow_with_its_runs(user):
    def queries(count):
        with CaptureQueriesContext(connection) as captured:
            previewed(user, *(make_bundle(f"kernel {n}", size=1 + n) for n in range(count)))
        return len(captured)

    assert queries(1) == queries(30)


@pytest.mark.parametrize("exported", [False, True])
def test_a_source_takes_back_an_implementation_that_a_member_submitted_first(user, admin, tmp_path, exported):
    theirs = make_bundle("flash", 9, author="Tri", source="flashinfer-bench")
    export = export_of([theirs], tmp_path / "theirs.jsonl")
    run = approved(user, admin, make_bundle("flash", 5)).runs.get()
    publish([make_bundle("flash", 7)])
    assert fresh(run).implementation.project.name == "ada (community)"
    call_command("ingest", export) if exported else publish([theirs])
    assert (fresh(run).implementation.project.name, fresh(run).implementation.slug) == ("Tri", "flash")
    assert (fresh(run).source_id, fresh(run).submitter, fresh(run).standing.rank) == ("community", user, None)
    assert list(Audit().faults()) == []
