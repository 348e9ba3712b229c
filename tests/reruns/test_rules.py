"""Version 2 of the rules, from a signed result to the ranking, the pages, the mail, an export and `verify`."""

from dataclasses import replace

import pytest

from accounts.models import Mail
from backplane.refusal import Refusal
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.runner import cli
from reruns.approval import approve_rerun
from reruns.auditing import audit_results
from reruns.leases import claim_job
from reruns.requesting import request_rerun
from reruns.results import accept_result, review_verdict
from reruns.signed_results import import_result_row
from runs.models import Verdict
from tests.records import fresh
from tests.reruns.fleet import (
    make_protocol,
    make_result,
    make_runner,
    make_version_1_result,
    publish_claim,
    rerun_fully,
    start_job,
    write_kernel,
)
from tests.reruns.other_index import elsewhere, trust
from tests.runs.standings import kinds_of

ELSEWHERE = {"driver": "another"}
TWICE_AS_LONG = [9_990_000, 10_000_000, 10_010_000]


@pytest.fixture
def kernel(db, tmp_path):
    """A claim of 5 ms whose code may run unread, but is not its reference."""
    return publish_claim(candidate=write_kernel(tmp_path))


@pytest.fixture
def approved_job(submitted, runner, user, admin):
    rerun = request_rerun(run=submitted, user=user)
    approve_rerun(rerun=rerun, actor=admin, reason="It only spins.")
    return claim_job(rerun=rerun, runner=runner)


@pytest.fixture
def verify(tmp_path, capsys):
    def printed(rerun, *options, status=0):
        (tmp_path / "result.json").write_text(rerun.result.text)
        assert cli.main(["verify", str(tmp_path / "result.json"), *options]) == status
        return "".join(capsys.readouterr())

    return printed


def level_of(run):
    return fresh(run).standing.level.label


def test_a_moderator_s_approval_is_no_trust_in_a_time(client, submitted, approved_job, runner, verify):
    result = make_result(approved_job, runner, bound_ns=6_000_000, reference_ns=TWICE_AS_LONG, software=ELSEWHERE)
    rerun = accept_result(document=result)
    own = rerun.verdict.measurement
    assert (level_of(submitted), level_of(own)) == ("Reproducible", "Reproducible")
    assert (kinds_of(own), fresh(own).standing.rank) == (["unconfirmed", "rerun"], None)
    assert fresh(submitted).standing.rank == 1

    pages = [client.get(shown.get_absolute_url()).text for shown in (submitted, rerun)]
    for text in (*pages, Mail.objects.latest("pk").body, verify(rerun)):
        assert "Correct, time not confirmed" in text
        assert "no more than 6.00 ms" in text
        assert "by the unconfirmed time" in text
    own_page = client.get(own.get_absolute_url()).text
    assert "by the unconfirmed time" in own_page
    assert "Out of reach. The judge’s clock did not confirm this time." in own_page
    assert client.get(f"/api/v1/reruns/{rerun.pk}").json()["verdict"]["doubt"] == "unconfirmed"
    assert list(audit_results()) == []


def test_a_confirmed_time_verifies_and_shows_its_speedup_and_bound(client, kernel, runner, verify):
    rerun = rerun_fully(kernel, runner, bound_ns=5_020_000, reference_ns=TWICE_AS_LONG)
    assert (level_of(kernel), level_of(rerun.verdict.measurement)) == ("Verified", "Verified")
    pages = [client.get(shown.get_absolute_url()).text for shown in (kernel, rerun)]
    for text in (*pages, verify(rerun)):
        assert "2.00× the reference (95% interval 2.00 to 2.00)" in text
        assert "o more than 5.02 ms" in text
    verdict = client.get(f"/api/v1/reruns/{rerun.pk}").json()["verdict"]
    assert (verdict["version"], verdict["judgeBoundNs"], verdict["doubt"]) == (2, 5_020_000, "")
    assert verdict["speedup"]["low"] <= verdict["speedup"]["value"] == pytest.approx(2, abs=0.01)


def test_an_unconfirmed_time_on_another_card_leads_no_ranking(kernel, runner):
    own = rerun_fully(kernel, runner, 1000, bound_ns=5_000_000, gpu="NVIDIA H200").verdict.measurement
    assert (level_of(own), fresh(own).standing.rank) == ("Reproducible", None)


def test_a_runner_cannot_call_untrusted_code_trusted(approved_job, runner):
    with pytest.raises(Refusal, match="does not trust it"):
        accept_result(document=make_result(replace(approved_job, trusted=True), runner, bound_ns=0))
    with pytest.raises(Refusal, match="too old"):
        accept_result(document=make_version_1_result(approved_job, runner))


def test_the_measurement_stands_when_only_the_claim_s_protocol_leaves_a_miss_open(runner):
    claim = publish_claim(protocol=make_protocol("harness_reported", "mine"))
    verdict = rerun_fully(claim, runner, 50_000_000).verdict
    assert (verdict.outcome, kinds_of(claim), fresh(claim).standing.rank) == ("inconclusive", [], 1)
    assert (level_of(verdict.measurement), kinds_of(verdict.measurement)) == ("Verified", ["rerun"])


def test_a_repeat_is_not_accused_by_a_rerun_that_did_not_replay_its_protocol(runner):
    unknown = make_protocol("harness_reported", "mine")
    repeat = publish_claim(1_000_000, protocol=unknown)
    rerun_fully(publish_claim(protocol=unknown), runner)
    assert kinds_of(repeat) == ["repeat"]


def test_a_smaller_miss_stays_ranked_with_both_numbers(run, runner):
    rerun = rerun_fully(run, runner, 7_000_000, software=ELSEWHERE)
    [notice] = fresh(run).standing.notices
    assert (notice.heading, fresh(run).standing.rank, rerun.contestable) == ("Not reproduced", 1, False)
    assert "measured 7.00 ms against a claim of 5.00 ms" in notice.detail


def test_an_overruling_is_not_undone_by_the_rerun_of_a_repeat(run, runner, admin):
    repeat = publish_claim(1_000_000)
    rerun_fully(run, runner, software=ELSEWHERE)
    assert "refuted" in kinds_of(repeat)
    verdict = rerun_fully(repeat, runner, software=ELSEWHERE).verdict
    review_verdict(verdict=verdict, overruled=True, actor=admin, reason="Its clocks were higher.")
    assert "refuted" not in kinds_of(repeat)


def test_an_old_runner_s_result_is_judged_by_today_s_rules_here_and_in_an_export(client, kernel, verify):
    with elsewhere() as rows:
        theirs = make_runner()
        _, job = start_job(kernel, theirs)
        assert accept_result(document=make_version_1_result(job, theirs)).verdict.outcome == "unconfirmed"
    trust(theirs)
    import_result_row(row=rows[0])
    verdict = Verdict.objects.get()
    assert (verdict.outcome, verdict.version, level_of(kernel)) == ("unconfirmed", 2, "Reproducible")
    assert "--rules 2" in client.get(verdict.rerun.get_absolute_url()).text
    assert "too old" in verify(verdict.rerun, "--rules", "2")
    assert "That is by version 1 of the rules" in verify(verdict.rerun)


@pytest.mark.parametrize("version", [1, 3])
def test_a_new_result_is_judged_by_no_other_version(kernel, verify, version):
    with elsewhere() as rows:
        rerun_fully(kernel, make_runner(), bound_ns=9_000_000)
    with pytest.raises(RecordError, match="is not a version of the rules"):
        import_result_row(row=rows[0] | {"version": version})
    del rows[0]["version"]
    import_result_row(row=rows[0])
    verdict = Verdict.objects.get()
    assert (verdict.outcome, verdict.version) == ("unconfirmed", 2)
    assert "can be judged by version 2" in verify(verdict.rerun, "--rules", str(version), status=2)


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"outcome": "reproduced", "version": 1}, "stores the version 1"),
        ({"doubt": ""}, "stores the doubt"),
        ({"speedup": 9.0}, "stores the speedup 9.0"),
        ({"bound_ns": 1.0}, "stores the judge's bound 1.0"),
    ],
)
def test_audit_finds_a_verdict_that_was_made_to_look_better(kernel, runner, changed, words):
    rerun_fully(kernel, runner, bound_ns=9_000_000, reference_ns=TWICE_AS_LONG)
    Verdict.objects.update(**changed)
    [fault] = audit_results()
    assert words in fault
