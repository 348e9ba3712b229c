"""All that the first release stored is there after an upgrade, and after its backup is restored."""

import hashlib
import json
import re
import time
from urllib.parse import urlsplit

import httpx
import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value

from kernelindex_kit.policy.evidence import Outcome
from kernelindex_kit.runner import cli
from tests.records import PASSWORD
from tests.servers import Index, stop

pytestmark = pytest.mark.server


class Visitor(httpx.Client):
    def page(self, path):
        return self.get(path).raise_for_status().text

    def api(self, path):
        return self.get(f"/api/v1{path}").raise_for_status().json()

    def send_form(self, path, *, shown_at=None, **fields):
        token = re.search(r'name="csrfmiddlewaretoken" value="([^"]+)"', self.page(shown_at or path))[1]
        return self.post(path, data={"csrfmiddlewaretoken": token, **fields}).raise_for_status()


@pytest.fixture(scope="module")
def facts(released):
    return released.facts


@pytest.fixture(scope="module", params=["upgraded", "restored"])
def site(request, released, tmp_path_factory):
    """It is only started, as a user would start it."""
    if request.param == "upgraded":
        yield released.index.start()
        stop(released.index.process)
    else:
        with Index(tmp_path_factory.mktemp("restored")) as index:
            index.manage("restore", released.index.folder / "backup.tar.gz")
            yield index.start()


@pytest.fixture
def visit(site, facts):
    """`visit("ada")` brings the session cookie that the release gave her."""

    def visitor(name=None):
        cookies = httpx.Cookies()
        if name:
            cookies.set("sessionid", facts["sessions"][name], domain="127.0.0.1")
        return Visitor(base_url=site.url, cookies=cookies, follow_redirects=True, timeout=60)

    return visitor


def test_the_upgrade_says_what_it_does_and_leaves_the_audit_clean(site):
    assert "being derived again" in site.log.read_text()
    assert "No faults." in site.manage("audit").stdout


def test_every_run_keeps_its_id_digest_and_comparison_key(visit, facts):
    visitor = visit()
    for run_id, (digest, key) in facts["runs"].items():
        reply = visitor.api(f"/runs/{digest}")
        assert (reply["run"]["id"], reply["cohort"]["comparisonKey"]) == (run_id, key)
        assert digest in visitor.page(f"/runs/{run_id}")
    for path in ("/", "/records", "/reruns", "/gpus", "/sources", "/projects", "/operations"):
        visitor.page(path)


@pytest.mark.parametrize(
    ("name", "evidence", "is_ranked", "words"),
    [
        ("noted", "reproducible", True, "Same on my B200"),
        ("disputed", "reported", True, "Disputed"),
        ("retracted", "reported", False, "The timer was wrong"),
        ("superseded", "reported", False, "Superseded"),
        ("submitted", "reported", True, "from ada"),
        ("replicated", "replicated", True, "Replicated evidence"),
        ("far slower", "reproducible", False, "Refuted"),
        ("incorrect", "reproducible", False, "Found incorrect"),
        ("forged", "reproducible", False, "Runner not trusted"),
        ("a stranger's", "verified", True, "version 1 of the rules"),
        ("idle", "reproducible", False, "The host set the time"),
    ],
)
def test_each_run_stands_as_today_s_rules_say(visit, facts, name, evidence, is_ranked, words):
    path = f"/runs/{facts['named'][name]}"
    reply = visit().api(path)
    assert (reply["evidence"], reply["cohort"]["rank"] is not None) == (evidence, is_ranked)
    assert words in visit().page(path)


def test_what_a_revoked_runner_superseded_stands_again(visit, facts):
    honest = visit().api(f"/runs/{facts['named']['honest']}")
    assert honest["lifecycle"]["supersededBy"] is None
    assert visit().api(f"/runs/{facts['named']['measured by a leaked key']}")["evidence"] == "verified"
    assert "superseded" not in honest["cohort"]["ineligibleReasons"]


def test_a_card_s_other_spelling_is_now_that_card_in_pages_search_and_notes(visit, facts):
    run = facts["named"]["misspelt card"]
    assert "Test norm" in visit().page("/gpus/nvidia-h200")
    assert visit().api("/search?q=norm+gpu:h200")["operations"][0]["run"]["id"] == run
    assert visit().api(f"/runs/{run}")["attestationTally"]["reproduced"] == 1


def test_notes_and_replies_show_and_a_hidden_one_does_not(visit, facts):
    path = f"/runs/{facts['named']['noted']}"
    for text in (visit().page(path), json.dumps(visit().api(f"{path}/attestations"))):
        assert "Same on my B200" in text
        assert "Which driver was that?" in text
        assert "Buy cheap watches" not in text


def test_a_password_and_an_authenticator_still_sign_in(visit, facts):
    visitor = visit()
    asked = visitor.send_form("/accounts/login/", login="grace", password=PASSWORD)
    assert "2fa" in asked.url.path
    visitor.send_form(asked.url.path, code=format_hotp_value(hotp_value(facts["totp"], int(time.time()) // 30)))
    account = visitor.page("/account")
    assert "grace@example.org" in account
    assert "Test norm" in account


def test_a_note_that_was_typed_before_signing_in_is_still_offered(visit, facts):
    visitor = visit("visitor")
    path = f"/runs/{facts['named']['noted']}/notes/new"
    assert "Typed before signing in" in visitor.page(path)


def test_a_session_still_opens_its_member_s_reports_tokens_and_data(visit, facts):
    ada = visit("ada")
    assert "Nightly job" in ada.page("/account")
    data = ada.page("/account/data.json")
    for body, path in facts["reports"].items():
        assert body in ada.page(path)
        assert body in data
    assert "No evidence given." in ada.page(facts["reports"]["It looks too good"])
    assert "Same on my B200" in ada.page("/people/ada")


def test_a_token_works_and_a_revoked_one_does_not(visit, facts):
    path = f"/api/v1/runs/{facts['named']['successor']}/attestations"
    for name, status in (("token", 201), ("revoked_token", 401)):
        headers = {"Authorization": f"Bearer {facts[name]}"}
        reply = visit().post(path, json={"type": "environment_note", "body": "From a script"}, headers=headers)
        assert reply.status_code == status, reply.text


def test_the_links_in_mail_that_was_sent_still_stop_it(site, visit, facts):
    for link in facts["links"].values():
        visit().post(urlsplit(link).path, data={"List-Unsubscribe": "One-Click"}).raise_for_status()
    code = "ada = User.objects.get(username='ada'); print(ada.wants_mail, *ada.follows.values_list('run', flat=True))"
    wants_mail, *followed = site.shell(code).split()
    assert wants_mail == "False"
    assert facts["named"]["noted"] in followed
    assert facts["named"]["retracted"] not in followed


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ("draft", "softmax.csv"),
        ("waiting", "About layernorm.csv"),
        ("published", "from ada"),
        ("declined", "One nanosecond is too fast."),
    ],
)
def test_a_submission_opens_for_its_sender(visit, facts, state, words):
    assert words in visit("ada").page(f"/submissions/{facts['submissions'][state]}")


def test_a_moderator_finds_the_decisions_and_can_approve_what_was_waiting(visit, facts):
    admin = visit("admin")
    decisions = admin.page("/admin/accounts/decision/")
    for reason in ("The timer was wrong.", "Advertising.", "Worth a look.", "Its key leaked.", "Looks right"):
        assert reason in decisions
    waiting = facts["submissions"]["waiting"]
    assert "layernorm.csv" in admin.page(f"/admin/submissions/submission/{waiting}/change/")
    admin.send_form(f"/admin/submissions/submission/decide/approve/?id={waiting}", reason="A fair table.")
    assert admin.api("/search?q=layernorm+gpu:l40s")["total"] == 1


def test_every_signed_result_is_served_as_it_was_signed(visit, facts):
    for rerun in facts["reruns"].values():
        path = f"/reruns/{rerun['id']}"
        assert json.loads(visit().page(f"{path}/result.json")) == json.loads(rerun["text"])
        assert visit().api(path)["state"] == "finished"
        visit().page(path)


def test_every_verdict_keeps_version_1_and_verify_derives_it_unchanged(visit, facts, tmp_path, capsys):
    for rerun in facts["reruns"].values():
        verdict = visit().api(f"/reruns/{rerun['id']}")["verdict"]
        assert verdict["version"] == 1
        (tmp_path / "result.json").write_text(rerun["text"])
        assert cli.main(["verify", str(tmp_path / "result.json")]) == 0
        assert f"Verdict: {Outcome(verdict['outcome']).label}. {verdict['reason']}\n" in capsys.readouterr().out


def test_the_result_of_a_job_file_that_was_away_is_accepted(site, visit, released):
    site.manage("import_results", released.index.folder / "away.result.json")
    assert visit().api(f"/runs/{released.facts['named']['away']}")["evidence"] == "verified"


def test_the_export_that_was_offered_still_downloads(visit, facts):
    pointer = json.loads(visit().page("/export/latest.json"))
    download = visit().get(urlsplit(pointer["url"]).path).raise_for_status()
    assert hashlib.sha256(download.content).hexdigest() == pointer["sha256"] == facts["export"]


@pytest.mark.usefixtures("migrated_index")
def test_the_release_s_export_is_ingested_whole(index, released, facts):
    index.manage("ingest", released.index.folder / "export.jsonl.zst")
    assert f"{len(facts['reruns'])} signatures" in index.manage("audit").stdout
    verdicts = index.shell("print(*sorted(f'{v.version}:{v.outcome}' for v in Verdict.objects.all()))").split()
    assert verdicts == sorted(f"1:{rerun['outcome']}" for rerun in facts["reruns"].values())
    columns = "'id', 'digest', 'group', 'retraction_reason', 'superseded_by'"
    rows = index.shell(f"import json; print(json.dumps(list(Run.objects.values_list({columns})), default=str))")
    runs = {run_id: rest for run_id, *rest in json.loads(rows)}
    assert {run_id: rest[:2] for run_id, rest in runs.items()} == facts["runs"]
    assert runs[facts["named"]["retracted"]][2] == "The timer was wrong."
    assert runs[facts["named"]["superseded"]][3] == facts["named"]["successor"]
