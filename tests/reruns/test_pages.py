import re

import pytest
from django.template import Context, Template

from accounts.models import Decision
from accounts.tokens import create_token
from backplane.stamps import CATALOG, read_stamps
from kernelindex_kit.records.job import parse_claim
from reruns.coverage.surveying import survey_changed_groups
from reruns.leases import claim_job, record_heartbeat
from reruns.models import Rerun, Runner
from reruns.needed_files import needed_files
from reruns.requesting import request_rerun
from reruns.results import accept_result
from reruns.scoreboard import scoreboard
from runs.models import Artifact
from runs.publishing.corrections import take_down_artifact
from tests.records import fresh, make_run
from tests.reruns.fleet import SPIN, make_result, make_runner, publish_claim, rerun_fully

HTMX = {"HX-Request": "true"}


def section(client, run):
    page = client.get(run.get_absolute_url()).text
    return re.search(r'<section id="reruns">.*?</section>', page, re.DOTALL)[0]


def test_the_section_follows_a_rerun_from_request_to_verdict(client, run, user):
    assert "Sign in to request a rerun" in section(client, run)
    assert f"kernelindex-runner reproduce {run.permalink}" in section(client, run)
    rerun = request_rerun(run=run, user=user)
    assert "No runner with NVIDIA H100 80GB HBM3 can take it yet" in section(client, run)
    runner = make_runner()
    assert "is online" in section(client, run)
    record_heartbeat(runner=runner, nonce="")
    assert "in the queue" in section(client, run)
    poll = re.search(r'hx-get="(.*?)"', section(client, run))[1]
    assert client.get(poll).status_code == 204
    job = claim_job(rerun=rerun, runner=runner)
    assert "is measuring it" in client.get(poll, follow=True).text
    accept_result(document=make_result(job, runner, 7_500_000, software={"driver": "580.1"}))
    ended = section(client, run)
    assert all(words in ended for words in ("Slower", "7.50 ms", "5.00 ms", "580.1", "last 30 days"))
    assert "hx-get" not in ended
    assert run.get_absolute_url() in section(client, Rerun.objects.get().verdict.measurement)


def test_a_section_with_nothing_to_show_says_why_in_one_query(db, client, django_assert_num_queries):
    run, request = make_run(), client.get("/reruns").wsgi_request
    with django_assert_num_queries(1):
        html = Template("{% load rerun_tags %}{% rerun_section run files %}").render(
            Context({"run": run, "request": request, "files": needed_files(run)})
        )
    assert "names no source code" in html
    assert "reproduce" not in html


def test_requesting_and_cancelling_work_with_and_without_htmx(client, run, user):
    ask = f"{run.get_absolute_url()}/reruns"
    assert client.post(ask).url.startswith("/accounts/login/")
    assert client.post(ask, headers=HTMX)["HX-Redirect"].startswith("/accounts/login/")
    client.force_login(user)
    assert "Cancel my request" in client.post(ask, follow=True).text
    withdraw = f"{Rerun.objects.get().get_absolute_url()}/withdraw"
    assert "Request a rerun" in client.post(withdraw, headers=HTMX).text
    again = client.post(withdraw, headers=HTMX)
    assert (again.status_code, 'role="alert"' in again.text) == (409, True)


@pytest.mark.parametrize("javascript", [True, False])
def test_a_browser_sees_the_run_become_verified(transactional_db, live_server, open_page, client, user, javascript):
    run, runner = publish_claim(), make_runner()
    client.force_login(user)
    page = open_page(live_server.url, java_script_enabled=javascript)
    page.context.add_cookies(
        [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}]
    )
    page.goto(run.get_absolute_url())
    page.get_by_role("button", name="Request a rerun").click()
    page.get_by_role("button", name="Cancel my request").wait_for()
    rerun_fully(run, runner)
    if not javascript:
        page.reload()
    page.locator("#reruns .badge.good").wait_for()
    assert page.locator("#evidence .current").inner_text().startswith("Verified")


def test_a_reruns_page_shows_its_evidence_as_text(client, run):
    runner = make_runner("<i>lab")
    rerun = rerun_fully(run, runner, 5_200_000, log="<script>", software={"driver": "<b>"})
    page = client.get(rerun.get_absolute_url()).text
    shown = ("5.00 ms", "5.20 ms", "5,199,990", "<polyline", "&lt;script&gt;", "&lt;b&gt;", runner.public_key)
    assert [words for words in shown if words not in page] == []
    assert "<i>" not in page + client.get("/reruns").text + section(client, run)
    assert client.get(f"{rerun.get_absolute_url()}/result.json").json()["publicKey"] == runner.public_key


def test_the_overview_counts_claims_and_takes_a_fixed_number_of_queries(
    client, run, runner, user, tmp_path, django_assert_max_num_queries
):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(SPIN.read_text().replace("class Model(", "class ModelNew("))
    rerun_fully(run, runner)
    rerun_fully(run, runner)
    rerun_fully(publish_claim(1000), runner)
    rerun_fully(publish_claim(2000, candidate=wrong), runner, check="failed")
    request_rerun(run=publish_claim(3000), user=user)
    record_heartbeat(runner=runner, nonce="")
    [score] = scoreboard(read_stamps(CATALOG)[CATALOG])
    assert (score.judged, score.verified, score.slower) == (3, 1, 1)
    assert (score.faster, score.incorrect, score.undecided) == (0, 1, 0)
    survey_changed_groups()
    client.get("/reruns")
    with django_assert_max_num_queries(6):
        page = client.get("/reruns").text
    assert "Queue: 1 open" in page
    assert "Runners: 1 online" in page
    assert client.get("/reruns?before=x").status_code == 400


def test_the_api_requests_and_reports_a_rerun(client, run, runner, user):
    url = f"/api/v1/runs/{run.digest}/reruns"

    def ask(*scopes):
        return client.post(url, headers={"Authorization": f"Bearer {create_token(user=user, name='t', scopes=scopes)}"})

    assert (client.post(url).status_code, ask("attest").status_code) == (401, 403)
    asked = ask("rerun")
    assert (asked.status_code, asked.json()["state"]) == (202, "approved")
    rerun_fully(run, runner)
    verdict = client.get(f"/api/v1/reruns/{asked.json()['id']}").json()["verdict"]
    assert (verdict["outcome"], verdict["measuredNs"], verdict["counts"]) == ("reproduced", 5_000_000, True)
    assert client.get(url).json()["whyNotRerunnable"] == ask("rerun").json()["detail"]
    assert parse_claim(client.get(f"/api/v1/runs/{run.id}/claim").json()["claim"]).run.digest == run.digest


def test_a_moderator_reads_the_code_approves_it_and_overrules_its_verdict(client, submitted, runner, user, admin):
    rerun = request_rerun(run=submitted, user=user)
    client.force_login(admin)
    record = f"/admin/reruns/rerun/{rerun.id}/change/"
    assert record in client.get("/admin/").text
    assert all(words in client.get(record).text for words in ("perf_counter", "A submitter wrote the reference"))
    client.post(f"/admin/reruns/rerun/decide/approve/?id={rerun.id}", {"reason": "Read it"})
    verdict = rerun_fully(submitted, runner, check="failed").verdict
    record = f"/admin/runs/verdict/{verdict.pk}/change/"
    assert record in client.get("/admin/").text
    assert "The output differs." in client.get(record).text
    client.post(f"/admin/runs/verdict/decide/overrule/?id={verdict.pk}", {"reason": "The reference is wrong"})
    assert record not in client.get("/admin/").text
    assert fresh(submitted).standing.rank == 1
    assert [client.get(f"/admin/{name}/").status_code for name in ("reruns/rerun", "runs/verdict")] == [200, 200]


def test_an_admin_registers_and_revokes_a_runner_on_the_record(client, admin):
    client.force_login(admin)
    form = {"name": "box", "operator": "Lab", "public_key": "ab", "hardware": "nvidia-h200", "reason": "Ours"}
    assert "64 hex digits" in client.post("/admin/reruns/runner/add/", form).text
    assert "Revoke" in client.post("/admin/reruns/runner/add/", form | {"public_key": "AB" * 32}, follow=True).text
    client.post(f"/admin/reruns/runner/decide/revoke/?id={Runner.objects.get().pk}", {"reason": "Sold"})
    assert "revoked" in client.get("/admin/reruns/runner/").text
    assert sorted(Decision.objects.values_list("action", flat=True)) == ["register", "revoke"]


def test_a_log_that_is_taken_down_leaves_the_page_and_the_download(client, run, runner, admin):
    rerun = rerun_fully(run, runner, log="A stolen secret")
    page, download = rerun.get_absolute_url(), f"{rerun.get_absolute_url()}/result.json"
    assert all("A stolen secret" in client.get(url).text for url in (page, download))
    log = Artifact.objects.get(pk=rerun.verdict.measurement.logs_digest)
    take_down_artifact(artifact=log, actor=admin, reason="The rights holder asked")
    assert "A stolen secret" not in client.get(page).text
    assert client.get(download).status_code == 410
