from importlib import import_module

import pytest
from django.apps import apps
from django.utils import timezone

from accounts.decisions import decisions_on
from accounts.models import Mail
from archive.auditing import Audit
from archive.models import Export
from archive.tasks import export_due
from backplane.refusal import Refusal
from runs.models import Follow, Run, Spelling, Term
from submissions.models import Submission, Upload
from submissions.own_runs import retract_own_run
from submissions.personal_data import erase_submissions, submissions_data
from submissions.review import approve_submission, restore_submission, revoke_submission
from submissions.sending import withdraw_submission
from tests.archive.catalogs import rows_here
from tests.attestations.moderating import make_moderator
from tests.records import fresh, make_bundle, make_run, make_user
from tests.submissions.drafts import approved, make_submission, previewed


def test_a_moderator_can_make_and_reverse_every_decision_and_each_is_mailed(user, admin, client):
    submission = make_submission(user, make_bundle("<i>mine"), note="<b>Hello")
    client.force_login(admin)
    assert str(submission) in client.get("/admin/").text
    record = client.get(f"/admin/submissions/submission/{submission.pk}/change/").text
    assert "runs.jsonl" in record and "&lt;i&gt;mine" in record and "<b>Hello" not in record
    steps = {"decline": [], "reopen": [], "approve": [1], "revoke": [None], "restore": [1]}
    for action, ranks in steps.items():
        client.post(f"/admin/submissions/submission/decide/{action}/?id={submission.pk}", {"reason": f"To {action}"})
        assert list(Run.objects.values_list("standing__rank", flat=True)) == ranks
        assert f"To {action}" in Mail.objects.filter(user=user).latest("pk").body
        assert f"To {action}" in client.get(submission.get_absolute_url()).text
    assert [decision.action for decision in decisions_on(submission)] == list(steps)[::-1]
    assert list(Audit().faults()) == []


def test_a_withdrawn_submission_cannot_be_approved_nor_a_published_one_withdrawn(user, admin):
    submission = make_submission(user, make_bundle())
    withdraw_submission(submission=submission, user=user)
    with pytest.raises(Refusal, match="has changed meanwhile"):
        approve_submission(submission=submission, actor=admin, reason="Fine")
    assert not (Run.objects.exists() or decisions_on(submission))
    with pytest.raises(Refusal, match="no longer waiting"):
        withdraw_submission(submission=approved(user, admin, make_bundle()), user=user)


def test_a_run_that_the_index_gained_meanwhile_does_not_become_the_submitter_s(user, admin):
    submission, run = make_submission(user, make_bundle()), make_run()
    with pytest.raises(Refusal, match="holds all its runs"):
        approve_submission(submission=submission, actor=admin, reason="Fine")
    assert (fresh(run).submitter, Submission.objects.get().state) == (None, "waiting")


def test_restoring_an_approval_leaves_the_submitter_s_own_retraction(user, admin):
    submission = approved(user, admin, make_bundle("a", 1), make_bundle("b", 2))
    retract_own_run(run=submission.runs.get(value=1), user=user, reason="Mine")
    revoke_submission(submission=submission, actor=admin, reason="Doubtful")
    restore_submission(submission=submission, actor=admin, reason="It was fine")
    assert dict(Run.objects.values_list("value", "retraction_reason")) == {1: "Mine", 2: ""}


def test_a_submission_supersedes_its_submitter_s_run_for_as_long_as_it_is_approved(user, admin):
    old = approved(user, admin, make_bundle("a", 1)).runs.get()
    assert "Only its submitter" in str(previewed(make_user("bob"), make_bundle("b", 2), supersedes=old).preview)
    assert "not 2" in str(previewed(user, make_bundle("b", 2), make_bundle("c"), supersedes=old).preview)
    submission = approved(user, admin, make_bundle("b", 2), supersedes=old)
    assert submission.preview["runs"][0]["rank"] == submission.runs.get().standing.rank == 1
    revoke_submission(submission=submission, actor=admin, reason="Doubtful")
    assert fresh(old).standing.rank == 1
    restore_submission(submission=submission, actor=admin, reason="It was fine")
    assert fresh(old).superseded_by == submission.runs.get()


def test_only_its_submitter_can_supersede_or_retract_a_run(user, admin, client):
    old, new = approved(user, admin, make_bundle("a", 1), make_bundle("b", 2)).runs.order_by("value")
    correct = f"{old.get_absolute_url()}/correct"
    client.force_login(make_user("bob"))
    assert correct not in client.get(old.get_absolute_url()).text
    assert client.post(correct, {"reason": "Not mine"}).status_code == 403
    client.force_login(user)
    assert correct in client.get(old.get_absolute_url()).text
    assert str(new.pk) in client.get(correct).text
    assert client.post(correct, {"by": make_run("theirs").pk, "confirmed": "true"}).status_code == 422
    assert "x" * 1001 in client.post(correct, {"reason": "x" * 1001}).text
    client.post(correct, {"by": new.pk, "confirmed": "true"})
    client.post(correct, {"reason": "Wrong clock"})
    assert (fresh(old).superseded_by, fresh(old).retraction_reason) == (new, "Wrong clock")
    type(user).objects.filter(pk=user.pk).update(suspended_at=timezone.now())
    assert client.post(f"{new.get_absolute_url()}/correct", {"reason": "Spite"}).status_code == 403


def test_erasing_a_user_leaves_their_runs_and_nothing_that_names_them(admin, client):
    user = make_user("lovelace")
    run = approved(user, admin, make_bundle(), note="Private").runs.get()
    export_due()
    assert [(data["note"], data["runs"]) for data in submissions_data(user)] == [("Private", [run.pk])]
    assert client.get("/api/v1/search?q=lovelace+community").json()["operations"]
    erase_submissions(user=user)
    assert not (Submission.objects.exists() or Upload.objects.exists() or Export.objects.exists())
    assert (fresh(run).submitter, fresh(run).standing.rank) == (None, 1)
    assert "lovelace" not in str([rows_here(), list(Spelling.objects.values()), list(Term.objects.values())])
    assert not client.get("/api/v1/search?q=lovelace+community").json()["operations"]


def test_followers_hear_of_a_revocation_and_of_its_reversal(user, admin):
    submission = approved(user, admin, make_bundle())
    Follow.objects.create(user=(reader := make_user("bob")), run=submission.runs.get())
    revoke_submission(submission=submission, actor=admin, reason="Wrong")
    restore_submission(submission=submission, actor=admin, reason="Right")
    subjects = Mail.objects.filter(user=reader).order_by("pk").values_list("subject", flat=True)
    assert [subject.partition(":")[0] for subject in subjects] == ["Retracted", "Reinstated"]


def test_a_supersession_is_confirmed_first_and_can_be_undone(user, admin, client):
    bundles = make_bundle("a", 1), make_bundle("b", 2), make_bundle("a", 3, size=8)
    old, new, other_size = approved(user, admin, *bundles).runs.order_by("value")
    correct = f"{old.get_absolute_url()}/correct"
    client.force_login(user)
    assert client.post(correct, {"by": other_size.pk, "confirmed": "true"}).status_code == 422
    assert "two different kernels" in client.post(correct, {"by": new.pk}).text
    assert fresh(old).standing.rank == 1
    client.post(correct, {"by": new.pk, "confirmed": "true"})
    assert fresh(old).standing.rank is None
    assert 'name="undo"' in client.get(correct).text
    client.post(correct, {"undo": "true"})
    assert fresh(old).standing.rank == 1


@pytest.mark.parametrize("other", [{"operation": "Other norm"}, {"size": 8}])
def test_a_submission_cannot_supersede_a_run_of_other_work(user, admin, other):
    old = approved(user, admin, make_bundle("a", 1)).runs.get()
    draft = previewed(user, make_bundle("a", 2, **other), supersedes=old)
    assert "same operation and workload" in str(draft.preview["problems"])


def test_a_moderator_cannot_review_their_own_submission(client, db):
    moderator = make_moderator()
    submission = make_submission(moderator, make_bundle())
    client.force_login(moderator)
    client.post(f"/admin/submissions/submission/decide/approve/?id={submission.pk}", {"reason": "Mine is fine"})
    assert not Run.objects.exists()
    with pytest.raises(Refusal, match="your own case"):
        approve_submission(submission=submission, actor=moderator, reason="Mine is fine")


def test_an_admin_can_approve_their_own_submission_and_the_pages_say_so(user, admin, client):
    own, other = approved(admin, admin, make_bundle("a")), approved(user, admin, make_bundle("b"))
    said = "decided on the submission themselves"
    assert said in client.get(own.runs.get().get_absolute_url()).text
    assert said not in client.get(other.runs.get().get_absolute_url()).text
    client.force_login(admin)
    assert "Its submitter as an admin" in client.get(own.get_absolute_url()).text


def test_a_supersession_that_a_revocation_once_unlinked_returns_with_the_approval(user, admin):
    old = approved(user, admin, make_bundle("a", 1)).runs.get()
    submission = approved(user, admin, make_bundle("b", 2), supersedes=old)
    revoke_submission(submission=submission, actor=admin, reason="Doubtful")
    Run.objects.filter(pk=old.pk).update(superseded_by=None)
    import_module("submissions.migrations.0003_revoked_supersessions").link(apps, None)
    restore_submission(submission=submission, actor=admin, reason="It was fine")
    assert (fresh(old).superseded_by, fresh(old).standing.rank) == (submission.runs.get(), None)


def test_the_repeats_of_one_submission_all_count_however_large_it_is(user, admin, monkeypatch):
    monkeypatch.setattr("runs.publishing.publish.BATCH_RECORDS", 3)
    submission = make_submission(user, *(make_bundle("same", ns) for ns in (1000, 1100, 1200)))
    approve_submission(submission=submission, actor=admin, reason="Fine")
    assert Run.objects.get(standing__rank=1).value == 1100
