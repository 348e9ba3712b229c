from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import Decision, Mail
from backplane.refusal import Refusal
from reruns import requesting
from reruns.approval import approve_rerun, decline_rerun, reopen_rerun
from reruns.eligibility import why_not_rerunnable
from reruns.leases import claim_job
from reruns.models import Rerun
from reruns.requesting import open_rerun, request_rerun, withdraw_request
from runs.models import Artifact, Source
from runs.publishing.corrections import retract_run, take_down_artifact
from tests.records import fresh, make_run, make_user
from tests.reruns.fleet import make_runner, publish_claim, rerun_fully


def test_trusted_code_is_approved_at_once_and_a_second_request_joins(run, user, admin):
    first, *others = (request_rerun(run=run, user=who) for who in (user, user, admin))
    assert (first.state, others, first.requesters.count()) == ("approved", [first, first], 2)


def test_other_code_runs_only_after_a_moderator_approves(submitted, user, admin, runner):
    rerun = request_rerun(run=submitted, user=user)
    with pytest.raises(Refusal, match="requested"):
        claim_job(rerun=rerun, runner=runner)
    approve_rerun(rerun=rerun, actor=admin, reason="Read it")
    assert not claim_job(rerun=rerun, runner=runner).trusted
    assert Decision.objects.get().action == "approve"


def test_a_submitters_reference_waits_even_under_a_trusted_source(submitted, user):
    Source.objects.update(trusted=True)
    assert request_rerun(run=fresh(submitted), user=user).state == "requested"


def test_a_declined_run_stays_declined_until_it_is_reopened(submitted, user, admin):
    rerun = request_rerun(run=submitted, user=user)
    decline_rerun(rerun=rerun, actor=admin, reason="It mines coins")
    assert "It mines coins" in Mail.objects.get(user=user).body
    with pytest.raises(Refusal, match="It mines coins"):
        request_rerun(run=submitted, user=user)
    reopen_rerun(rerun=rerun, actor=admin, reason="It does not")
    assert (rerun.state, why_not_rerunnable(submitted)) == ("requested", "")


def test_a_rerun_is_cancelled_when_its_last_requester_withdraws(run, user, admin):
    rerun = request_rerun(run=run, user=user)
    with pytest.raises(Refusal, match="Only someone who asked"):
        withdraw_request(rerun=rerun, user=admin)
    request_rerun(run=run, user=admin)
    withdraw_request(rerun=rerun, user=user)
    assert rerun.state == "approved"
    withdraw_request(rerun=rerun, user=admin)
    assert rerun.state == "cancelled"


def test_joining_and_leaving_does_not_cancel_what_the_index_queued(run, user):
    rerun = open_rerun(run=run, automatic=True)
    withdraw_request(rerun=request_rerun(run=run, user=user), user=user)
    assert Rerun.objects.open().get() == rerun


def test_each_run_that_cannot_be_rerun_says_why(run, runner, admin):
    own = rerun_fully(run, runner).verdict.measurement
    retracted = publish_claim(1000)
    retract_run(run=retracted, actor=admin, reason="Wrong")
    outdated = make_run("outdated", caveat="The code changed")
    for unfit, words in [
        (own, "own measurement"),
        (retracted, "retracted"),
        (outdated, "may not be the code"),
        (make_run(), "names no source code"),
        (make_run("held", code="pass"), "no reference code"),
        (publish_claim(check="failed"), "did not pass"),
        (make_run("rate", code="pass", figure=(1, "gb_s")), "claims no time"),
        (publish_claim(gpu="H100"), "fits several kinds"),
    ]:
        with pytest.raises(Refusal, match=words):
            request_rerun(run=fresh(unfit), user=admin)


def test_a_job_whose_code_was_taken_down_is_cancelled_when_claimed(run, user, admin, runner):
    rerun = request_rerun(run=run, user=user)
    take_down_artifact(artifact=Artifact.objects.get(pk=run.implementation.source_digest), actor=admin, reason="Asked")
    with pytest.raises(Refusal, match="taken down"):
        claim_job(rerun=Rerun.objects.get(), runner=runner)
    assert Rerun.objects.get(pk=rerun.pk).state == "cancelled"


def test_nobody_can_retry_the_same_operator_until_lucky(run, user, runner):
    rerun_fully(run, runner, 9_000_000)
    second_box = make_runner(" ONE ")
    with pytest.raises(Refusal, match="last 30 days"):
        request_rerun(run=run, user=user)
    make_runner("two")
    rerun = request_rerun(run=run, user=user)
    with pytest.raises(Refusal, match="too recently"):
        claim_job(rerun=rerun, runner=second_box)
    Rerun.objects.filter(state="finished").update(ended_at=timezone.now() - timedelta(days=30, seconds=1))
    assert claim_job(rerun=rerun, runner=second_box).id == str(rerun.id)


def test_an_inconclusive_verdict_starts_no_wait(run, runner):
    rerun_fully(run, runner, check="unproven")
    assert why_not_rerunnable(run) == ""


def test_a_user_has_limits_and_a_refused_request_leaves_nothing(run, user, monkeypatch):
    for _ in range(20):
        withdraw_request(rerun=request_rerun(run=run, user=user), user=user)
    with pytest.raises(Refusal, match="20 rerun requests an hour"):
        request_rerun(run=run, user=user)
    assert not Rerun.objects.open().exists()
    monkeypatch.setattr(requesting, "MOST_OPEN", 1)
    request_rerun(run=run, user=(other := make_user("bo")))
    with pytest.raises(Refusal, match="which is the limit"):
        request_rerun(run=publish_claim(1000), user=other)
