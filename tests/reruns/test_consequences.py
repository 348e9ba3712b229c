"""What a rerun's finding does to the claim, to its own measurement, and to the record."""

from dataclasses import replace

import pytest
from django.test import Client

from accounts.models import Mail
from backplane.refusal import Refusal
from kernelindex_kit.records.bundle import History
from kernelindex_kit.records.manifest import RUN
from reruns.approval import approve_rerun
from reruns.models import Rerun
from reruns.requesting import request_rerun
from reruns.results import review_verdict
from reruns.runners import revoke_runner
from runs.models import Artifact, Run
from runs.publishing.corrections import retract_run, take_down_artifact
from runs.publishing.publish import publish
from tests.attestations.moderating import decide, make_moderator
from tests.records import fresh, make_run
from tests.reruns.fleet import GPU, SPIN, claim_bundle, make_runner, publish_claim, rerun_fully, write_kernel
from tests.runs.standings import cohort_of, kinds_of, record_holders

ELSEWHERE = {"driver": "another"}


@pytest.fixture
def rival(db, tmp_path):
    """Another kernel in the group of `run`, which takes 8 ms."""
    return publish_claim(8_000_000, candidate=write_kernel(tmp_path))


def test_a_refuted_claim_loses_its_rank_and_record_and_goes_before_a_moderator(client, rival, runner, admin):
    claim = publish_claim(92_000)
    assert record_holders(client) == [claim]
    verdict = rerun_fully(claim, runner, 10_700_000, software=ELSEWHERE).verdict
    assert (cohort_of(client, claim)["rank"], cohort_of(client, claim)["ineligibleReasons"]) == (None, ["refuted"])
    assert record_holders(client) == []
    page = client.get(claim.get_absolute_url()).text
    assert "measured 10.7 ms against a claim of 92.0 µs" in page
    assert '<span class="badge good">passed</span>' not in page
    assert "Refuted" in client.get(f"{claim.get_absolute_url()}/cite.bib").text

    client.force_login(admin)
    assert f"/admin/runs/verdict/{verdict.pk}/" in client.get("/admin/").text
    decide(client, "overrule", verdict)
    assert record_holders(client) == [claim]
    decide(client, "uphold", verdict)
    assert kinds_of(claim) == ["refuted"]


@pytest.mark.parametrize(
    ("claimed", "measured", "expected"),
    [
        (100_000, [150_000], "not_reproduced"),
        (100_000, [150_100], "refuted"),
        (100_000, [50_000], "not_reproduced"),
        (2_000, [7_000], "not_reproduced"),
        (2_000, [7_100], "refuted"),
        (100_000, [200_000, 100_000], "not_reproduced"),
        (100_000, [200_000, 120_000], "not_reproduced"),
        (100_000, [200_000, 100_000, 200_000], "refuted"),
    ],
)
def test_refuting_takes_a_large_miss_in_most_conclusive_reruns(runner, claimed, measured, expected):
    claim = publish_claim(claimed)
    for ns in measured:
        rerun_fully(claim, runner, ns, software=ELSEWHERE)
    rerun_fully(claim, runner, check="unproven", software=ELSEWHERE)
    assert kinds_of(claim) == [expected]
    assert (fresh(claim).standing.rank is None) == (expected == "refuted")


def test_a_smaller_miss_stays_ranked_with_both_numbers(client, run, rival, runner):
    rerun_fully(run, runner, 6_000_000)
    assert cohort_of(client, run)["rank"] == 1
    assert "measured 6.00 ms against a claim of 5.00 ms" in client.get(f"{run.get_absolute_url()}/cite.ris").text


@pytest.mark.parametrize(("check", "kind"), [("passed", "refuted"), ("failed", "incorrect")])
def test_a_false_claim_gains_nothing_by_being_sent_again(client, runner, check, kind):
    rerun_fully(publish_claim(92_000), runner, 10_700_000, check=check, software=ELSEWHERE)
    assert cohort_of(client, publish_claim(93_000))["ineligibleReasons"] == [kind]


def test_a_true_claim_is_not_blamed_for_a_false_one_of_the_same_code(client, runner):
    rerun_fully(publish_claim(92_000), runner, 10_700_000, software=ELSEWHERE)
    assert cohort_of(client, publish_claim(10_000_000))["rank"] == 1


def test_the_submitter_of_a_refuted_run_is_told(submitted, runner, user, admin):
    approve_rerun(rerun=request_rerun(run=submitted, user=admin), actor=admin, reason="Read it")
    rerun_fully(submitted, runner, 50_000_000)
    assert "Refuted" in Mail.objects.get(user=user).body


def test_revoking_a_runner_takes_its_measurements_out_of_the_ranking(client, run, runner, admin):
    honest = rerun_fully(run, runner, software=ELSEWHERE).verdict.measurement
    forged = rerun_fully(run, liar := make_runner("two"), 1000, software=ELSEWHERE).verdict.measurement
    revoke_runner(runner=liar, revoked=True, actor=admin, reason="It signed a false time")
    assert (cohort_of(client, honest)["rank"], cohort_of(client, forged)["rank"]) == (1, None)
    assert [kinds_of(one) for one in (run, honest, forged)] == [[], ["rerun"], ["untrusted_runner", "rerun"]]
    assert fresh(run).standing.level.label == "Verified"


def test_a_time_that_the_host_set_is_not_ranked_or_verified(client, run, runner):
    sound = rerun_fully(run, runner, software=ELSEWHERE).verdict.measurement
    idle = rerun_fully(run, runner, 20_000_000, busyShare=0.27, software=ELSEWHERE).verdict.measurement
    assert (cohort_of(client, sound)["rank"], cohort_of(client, idle)["rank"]) == (1, None)
    assert (kinds_of(idle), fresh(idle).standing.level.label) == (["host_bound", "rerun"], "Reproducible")


def test_a_claim_stands_for_its_kernel_beside_the_reruns_that_checked_it(client, run, runner):
    measurements = [rerun_fully(run, runner, ns).verdict.measurement for ns in (4_900_000, 5_100_000)]
    assert (cohort_of(client, run)["rank"], cohort_of(client, run)["size"]) == (1, 1)
    assert [kinds_of(one) for one in measurements] == [["repeat", "rerun"]] * 2


def test_a_claim_that_its_own_samples_contradict_is_not_ranked_or_reproducible(client, db):
    bundle = claim_bundle(48_500_000)
    timing = {"primaryStatistic": "mean", "latencyNs": {"mean": 969_000}}
    forged = RUN.build(bundle.run.metadata, bundle.run.spec | {"timing": timing})
    publish([replace(bundle, run=forged)])
    reply = client.get(f"/api/v1/runs/{forged.digest}").json()
    assert (reply["evidence"], reply["cohort"]["rank"]) == ("reported", None)
    assert "It claims 969 µs, but its own raw samples give 48.5 ms." in client.get(f"/runs/{forged.digest}").text


def test_only_an_admin_decides_on_their_own_code_and_the_pages_say_so(client, runner, admin):
    moderator = make_moderator()
    own = publish_claim(source="community", submitter=moderator)
    rerun = request_rerun(run=own, user=moderator)
    client.force_login(moderator)
    decide(client, "approve", rerun)
    assert Rerun.objects.get().state == "requested"
    approve_rerun(rerun=rerun, actor=admin, reason="Read it")
    decide(client, "overrule", rerun_fully(own, runner, check="failed").verdict)
    assert fresh(own).standing.rank is None
    assert "their own case" not in Client().get(rerun.get_absolute_url()).text

    admins = publish_claim(source="community", submitter=admin, software=ELSEWHERE)
    approve_rerun(rerun=request_rerun(run=admins, user=admin), actor=admin, reason="It is mine")
    rerun = rerun_fully(admins, runner, check="failed", gpu=admins.group.gpu.name)
    client.force_login(admin)
    decide(client, "overrule", rerun.verdict)
    for page in (rerun, admins):
        assert Client().get(page.get_absolute_url()).text.count("decided their own case") == 2


def test_a_superseded_run_cannot_be_rerun(client, run, user):
    publish([replace(claim_bundle(4_000_000), history=History(supersedes=run.pk))])
    client.force_login(user)
    assert "Request a rerun" not in client.get(run.get_absolute_url()).text
    with pytest.raises(Refusal, match="supersedes"):
        request_rerun(run=fresh(run), user=user)


@pytest.mark.parametrize("fate", ["retracted", "retracted by an import", "superseded"])
def test_an_open_rerun_ends_with_its_run(user, admin, fate):
    bundle = claim_bundle()
    publish([bundle], source="community", submitter=user)
    run = Run.objects.whole().get()
    request_rerun(run=run, user=user)
    if fate == "retracted":
        retract_run(run=run, actor=admin, reason="Wrong")
    elif fate == "superseded":
        publish([replace(claim_bundle(4_000_000), history=History(supersedes=run.pk))])
    else:
        publish([replace(bundle, history=History(retracted_at=run.published_at))])
    assert Rerun.objects.values_list("state", "reason").get() == ("cancelled", f"The run has been {fate.split()[0]}.")


def test_a_rerun_whose_code_is_gone_cannot_be_approved(submitted, user, admin):
    rerun = request_rerun(run=submitted, user=user)
    source = Artifact.objects.get(pk=submitted.implementation.source_digest)
    take_down_artifact(artifact=source, actor=admin, reason="Asked")
    with pytest.raises(Refusal, match="taken down"):
        approve_rerun(rerun=Rerun.objects.get(pk=rerun.pk), actor=admin, reason="Fine")


def test_code_found_incorrect_keeps_no_rank_or_level_through_an_earlier_measurement(client, run, runner, admin):
    measurement = rerun_fully(run, runner, software=ELSEWHERE).verdict.measurement
    badge = f"/implementations/{run.implementation.slug}/badge.svg"
    assert "Verified" in client.get(measurement.get_absolute_url() + "/badge.svg").text
    rerun_fully(run, second := make_runner("two"), check="failed", software=ELSEWHERE)
    assert cohort_of(client, measurement)["ineligibleReasons"] == ["incorrect"]
    assert "Found incorrect" in client.get(measurement.get_absolute_url() + "/badge.svg").text
    assert "Verified" not in client.get(badge).text
    revoke_runner(runner=second, revoked=True, actor=admin, reason="It signed a false result")
    assert (kinds_of(measurement), fresh(measurement).standing.level.label) == (["rerun"], "Verified")


@pytest.mark.parametrize("software", [None, {"driver": "a third"}])
def test_code_found_incorrect_is_not_cleared_by_a_lucky_rerun_of_another_claim(client, run, runner, admin, software):
    verdict = rerun_fully(run, runner, check="failed", software=ELSEWHERE).verdict
    again = publish_claim(software=software)
    rerun_fully(again, runner, software=ELSEWHERE)
    assert (kinds_of(again), fresh(again).standing.level.label) == (["incorrect"], "Reproducible")
    review_verdict(verdict=verdict, overruled=True, actor=admin, reason="The runner's card was faulty")
    assert (cohort_of(client, again)["rank"], fresh(again).standing.level.label) == (1, "Verified")


def test_an_incorrect_verdict_says_nothing_of_other_code_sizes_or_cards(run, rival, runner):
    others = rival, publish_claim(gpu="NVIDIA B200"), make_run(code=SPIN.read_text(), gpu=GPU)
    rerun_fully(run, runner, check="failed")
    assert [kinds_of(other) for other in others] == [[], [], []]


def test_a_miss_is_not_shed_by_sending_the_claim_again(client, run, runner):
    rerun_fully(run, runner, 7_000_000, software=ELSEWHERE)
    again = publish_claim(5_001_000)
    assert (cohort_of(client, again)["rank"], kinds_of(again)) == (1, ["not_reproduced", "repeated"])
    assert "0 of 0" not in client.get(again.get_absolute_url()).text
    assert "not_reproduced" not in kinds_of(publish_claim(6_900_000))


def test_the_run_page_and_its_citation_say_each_notice_once(client, run, runner):
    rerun_fully(run, runner, 50_000_000, software=ELSEWHERE)
    assert client.get(run.get_absolute_url()).text.count('data-standing="refuted"') == 1
    assert client.get(f"{run.get_absolute_url()}/cite.ris").text.count("50.0 ms") == 1
