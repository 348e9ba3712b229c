import json
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, transaction

from accounts.models import Mail
from backplane.refusal import Refusal
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.signed_result import sign_result
from reruns import results
from reruns.approval import approve_rerun, cancel_rerun
from reruns.claims import claim_of
from reruns.leases import claim_job, end_leases
from reruns.models import Rerun, SignedResult
from reruns.requesting import request_rerun
from reruns.results import accept_result, review_verdict
from reruns.runners import register_runner, revoke_runner
from runs.models import Follow, Run, Verdict
from tests.records import fresh
from tests.reruns.fleet import make_measurement, make_result, make_runner, publish_claim, rerun_fully, start_job


def level(run):
    return fresh(run).standing.level.label


def nothing_was_stored():
    return not (Verdict.objects.exists() or SignedResult.objects.exists() or Run.objects.filter(source="reruns"))


def test_a_reproduction_verifies_publishes_and_tells_each_person_once(run, runner, user, admin):
    request_rerun(run=run, user=user)
    Follow.objects.bulk_create([Follow(user=user, run=run), Follow(user=admin, run=run)])
    own = fresh(rerun_fully(run, runner, 5_100_000).verdict.measurement)
    assert (level(run), level(own), own.value, own.source_id) == ("Verified", "Verified", 5_100_000, "reruns")
    assert not own.group.source_native
    assert sorted(Mail.objects.filter(body__contains="5.10 ms").values_list("user", flat=True)) == [user.pk, admin.pk]


def test_verified_needs_more_than_half_of_the_conclusive_verdicts(run, runner):
    levels = []
    for ns in (15_000_000, 5_000_000, 5_000_000, 1_000_000):
        rerun_fully(run, runner, ns)
        levels.append(level(run))
    assert levels == ["Reproducible", "Reproducible", "Verified", "Reproducible"]


def test_replicated_needs_two_operators_however_they_are_spelt(run, runner):
    rerun_fully(run, runner)
    rerun_fully(run, make_runner("One "))
    assert level(run) == "Verified"
    rerun_fully(run, second := make_runner("two"))
    assert level(run) == "Replicated"
    register_runner(name="sold", operator="one", public_key=second.public_key, hardware=second.hardware)
    assert level(run) == "Verified"


def test_another_card_gets_its_own_result_and_the_claim_does_not_change(run, runner):
    verdict = rerun_fully(run, runner, gpu="NVIDIA H200").verdict
    assert (verdict.outcome, level(run)) == ("other_hardware", "Reproducible")
    assert verdict.measurement.group.gpu_id == "nvidia-h200"


def test_other_shapes_are_never_published_under_the_claims_workload(run, runner):
    rerun = rerun_fully(run, runner, size=8)
    assert (rerun.verdict.outcome, rerun.contestable, Run.objects.count()) == ("inconclusive", True, 1)


def test_incorrect_unranks_until_it_is_overruled_and_again_when_upheld(run, runner, admin):
    rerun_fully(run, runner)
    rerun_fully(run, runner)
    verdict = rerun_fully(run, runner, check="failed").verdict
    for overruled, expected in [(None, "Reproducible"), (True, "Verified"), (False, "Reproducible")]:
        if overruled is not None:
            review_verdict(verdict=verdict, overruled=overruled, actor=admin, reason="Looked")
        assert (level(run), fresh(run).standing.rank is not None) == (expected, bool(overruled))


def test_a_moderator_cannot_strike_out_a_near_miss(run, runner, admin):
    with pytest.raises(Refusal, match="Only a verdict of incorrect"):
        review_verdict(verdict=rerun_fully(run, runner, 7_000_000).verdict, overruled=True, actor=admin, reason="No")


def test_revoking_a_runner_takes_back_its_levels_and_its_job(run, runner, admin):
    own = rerun_fully(run, runner).verdict.measurement
    rerun, job = start_job(publish_claim(5_000_100), runner)
    revoke_runner(runner=runner, revoked=True, actor=admin, reason="Leaked")
    assert (level(run), level(own), Rerun.objects.get(pk=rerun.pk).state) == (
        "Reproducible",
        "Reproducible",
        "approved",
    )
    with pytest.raises(Refusal, match="revoked"):
        accept_result(document=make_result(job, runner))
    with pytest.raises(Refusal, match="revoked"):
        register_runner(name="again", operator="one", public_key=runner.public_key, hardware="")
    revoke_runner(runner=runner, revoked=False, actor=admin, reason="It had not")
    assert level(run) == "Verified"


def test_a_result_counts_once_and_a_job_has_one_result(run, runner):
    _, job = start_job(run, runner)
    result = make_result(job, runner, 9_000_000)
    assert accept_result(document=result) == accept_result(document=result)
    with pytest.raises(Refusal, match="finished"):
        accept_result(document=make_result(job, runner))
    assert Verdict.objects.get().outcome == "slower"


def test_a_result_after_a_cancel_changes_nothing(run, runner, admin):
    rerun, job = start_job(run, runner)
    cancel_rerun(rerun=rerun, actor=admin, reason="Not now")
    with pytest.raises(Refusal, match="cancelled"):
        accept_result(document=make_result(job, runner))
    assert nothing_was_stored()


def test_a_result_fits_only_its_own_lease_runner_and_claim(run, runner):
    rerun, earlier = start_job(run, runner)
    end_leases(Rerun.objects.all())
    job = claim_job(rerun=rerun, runner=runner)
    easier = claim_of(publish_claim(9_000_000))
    for misfit in (
        make_result(earlier, runner),
        make_result(job, make_runner("two")),
        make_result(replace(job, claim=easier), runner, 9_000_000),
    ):
        with pytest.raises(Refusal):
            accept_result(document=misfit)
    assert nothing_was_stored()


def test_no_digit_of_a_result_can_change(run, runner):
    text = json.dumps(make_result(start_job(run, runner)[1], runner))
    for place in [place for place, digit in enumerate(text) if digit.isdigit()][::5]:
        with pytest.raises(RecordError):
            accept_result(document=json.loads(f"{text[:place]}{int(text[place]) % 9 + 1}{text[place + 1 :]}"))
    assert nothing_was_stored()


def test_untrusted_code_measured_without_the_sandbox_is_refused(submitted, runner, user, admin):
    approve_rerun(rerun=request_rerun(run=submitted, user=user), actor=admin, reason="Read it")
    with pytest.raises(Refusal, match="sandbox"):
        rerun_fully(submitted, runner, sandboxed=False)


def test_a_fault_half_way_leaves_nothing(run, runner, monkeypatch):
    monkeypatch.setattr(results, "set_state", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rerun_fully(run, runner)
    assert nothing_was_stored()
    assert (level(run), Rerun.objects.get().state) == ("Reproducible", "running")


def test_the_database_keeps_a_signed_result_as_it_came(run, runner):
    rerun_fully(run, runner)
    with pytest.raises(DatabaseError, match="permanent"), transaction.atomic():
        SignedResult.objects.update(text="{}")


def test_a_sources_verdicts_are_listed_as_a_table_whose_cells_stay_text(run, runner, capsys):
    with pytest.raises(CommandError, match="No run of the source “examples” has a verdict"):
        call_command("list_verdicts", "examples")
    rerun_fully(run, runner, 5_100_000)
    crash = {"outcome": "unproven", "reason": "a|b\n<i>", "checkedCalls": 0}
    _, job = start_job(publish_claim(1000), runner)
    measurement = make_measurement(job.claim, check="unproven") | {"check": crash}
    accept_result(document=sign_result(job, measurement, runner.key))
    call_command("list_verdicts", "examples")
    *_, reproduced, crashed, _, totals = capsys.readouterr().out.splitlines()
    assert reproduced.endswith("HBM3 | Reproduced | Measured 5.10 ms against a claim of 5.00 ms (+2.0%). |")
    assert crashed.endswith(r"| Inconclusive | The check proved nothing. a\|b \<i\> |")
    assert totals == "In all: 1 reproduced, 1 inconclusive."
