"""Fills an index with a little of everything. It runs inside the first release, and imports that release's code.

It writes files to the working folder, and facts.json, which says where to look for what it made.
"""

import json
from datetime import date
from pathlib import Path

from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.core.management import call_command
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from runs.manifests.job import parse_job

import runs
from accounts.models import ApiToken, Mail, User
from accounts.tokens import create_token, revoke_token
from archive.offering import store_export
from attestations.notes import post_attestation, post_reply
from attestations.reports import file_report
from attestations.triage import dismiss_report, hide_note, investigate_report
from reruns.requesting import request_rerun
from reruns.runners import revoke_runner
from runs.following import follow
from runs.models import Run
from runs.publishing.corrections import retract_run, supersede_run
from submissions.models import Submission
from submissions.review import decline_submission
from submissions.sending import preview_draft, save_draft, send_draft
from tests.attestations.moderating import make_moderator
from tests.records import make_bundle, make_run, make_user
from tests.reruns.fleet import make_result, make_runner, publish_claim, rerun_fully
from tests.submissions.drafts import approved, make_submission

assert Path(runs.__file__).parent.parent.name == "release", runs.__file__

call_command("prepare")
admin = User.objects.get(username="admin")
ada = make_user("ada")
grace = make_user("grace")
moderator = make_moderator()
named = {}
facts = {}


def add_accounts():
    facts["totp"] = generate_totp_secret()
    TOTP.activate(grace, facts["totp"])
    facts["sessions"] = {}
    for user in (ada, admin):
        client = Client()
        client.force_login(user)
        facts["sessions"][user.username] = client.cookies["sessionid"].value
    facts["token"] = create_token(user=ada, name="Nightly job", scopes=["attest"])
    facts["revoked_token"] = create_token(user=ada, name="Leaked", scopes=["attest"])
    revoke_token(token=ApiToken.objects.get(name="Leaked"))


def add_runs():
    named["noted"] = make_run("noted", 8000, code="noted = 1", samples="[8000]")
    named["disputed"] = make_run("doubtful", 7000)
    named["retracted"] = make_run("mistimed", 10)
    named["superseded"] = make_run("revised", 9000)
    named["successor"] = make_run("revised", 8800, observed="2026-06-02T00:00:00Z")
    named["misspelt card"] = make_run("elsewhere", gpu="H200 SXM")
    follow(user=ada, target=named["retracted"])
    follow(user=grace, target=named["noted"].group.operation)
    retract_run(run=named["retracted"], actor=moderator, reason="The timer was wrong.")
    supersede_run(run=named["superseded"], by=named["successor"])


def add_notes_and_reports():
    run = named["noted"]
    note = post_attestation(run=run, author=ada, type="reproduced", body="Same on my B200", measured_ns=8100)
    post_reply(parent=note, author=grace, body="Which driver was that?")
    spam = post_attestation(run=run, author=grace, type="environment_note", body="Buy cheap watches")
    hide_note(note=spam, actor=moderator, reason="Advertising.")
    card = {"measured_ns": 10**6, "gpu": "NVIDIA H200", "confirmed": True}
    post_attestation(run=named["misspelt card"], author=ada, type="reproduced", body="Same card", **card)

    reports = {
        body: file_report(run=named["disputed"], reporter=ada, category="incorrect_result", body=body)
        for body in ("It skips the last row", "It looks too good", "Its clocks were unlocked")
    }
    investigate_report(report=reports["It skips the last row"], actor=moderator, reason="Worth a look.")
    dismiss_report(report=reports["It looks too good"], actor=moderator, reason="No evidence given.")
    facts["reports"] = {body: report.get_absolute_url() for body, report in reports.items()}

    visitor = Client(headers={"Host": "127.0.0.1"})
    visitor.post(f"/runs/{run.pk}/notes/new", {"type": "environment_note", "body": "Typed before signing in"})
    facts["sessions"]["visitor"] = visitor.cookies["sessionid"].value


def previewed_table(name):
    files = {name: b"N,Triton,Torch\n1024,0.5,0.9\n"}
    draft = Submission(user=ada, gpu="L40S", unit="ms", date=date(2026, 1, 2), note=f"About {name}")
    save_draft(draft=draft, files=files)
    preview_draft(draft=draft, files=files)
    return draft, files


def add_submissions():
    draft, _ = previewed_table("softmax.csv")
    table, files = previewed_table("layernorm.csv")
    published = approved(ada, moderator, make_bundle("from ada", 6000, size=64))
    declined = make_submission(ada, make_bundle("implausible", 1, size=64))
    decline_submission(submission=declined, actor=moderator, reason="One nanosecond is too fast.")
    waiting = send_draft(draft=table, files=files)
    submissions = {"draft": draft, "waiting": waiting, "published": published, "declined": declined}
    facts["submissions"] = {state: str(each.pk) for state, each in submissions.items()}
    named["submitted"] = published.runs.get()


def claim(name, ns, *, is_baseline=True):
    """Of a problem of its own, so that no two claims are repeats of one kernel."""
    problem = Path(f"{name.replace(' ', '_')}.py")
    spin = Path(runs.__file__).parents[1] / "tests/runner/harness/fixtures/spin.py"
    problem.write_text(f"{spin.read_text()}\nNAME = {name!r}\n")
    kernel = None
    if not is_baseline:
        kernel = problem.with_suffix(".kernel.py")
        kernel.write_text(problem.read_text().replace("class Model(", "class ModelNew("))
    named[name] = publish_claim(ns, problem=problem, candidate=kernel)
    return named[name]


def add_reruns():
    one, two, leaked = make_runner("one"), make_runner("two"), make_runner("leaked")
    replicated = claim("replicated", 5_000_000)
    betrayed = claim("measured by a leaked key", 5_000_000)
    reruns = {
        "first": rerun_fully(replicated, one, 5_010_000),
        "second": rerun_fully(replicated, two, 4_990_000),
        "far slower": rerun_fully(claim("far slower", 100_000), one, 5_000_000),
        "incorrect": rerun_fully(claim("incorrect", 5_000_000), one, check="failed"),
        "honest": rerun_fully(betrayed, one, 5_000_000),
        "forged": rerun_fully(betrayed, leaked, 1000),
        "a stranger's": rerun_fully(claim("a stranger's", 5_000_000, is_baseline=False), one, 5_000_000),
        "idle": rerun_fully(claim("on a busy host", 1_000_000), one, 5_000_000, busyShare=0.1),
    }
    revoke_runner(runner=leaked, revoked=True, actor=admin, reason="Its key leaked.")
    facts["reruns"] = {
        name: {"id": str(rerun.pk), "text": rerun.result.text, "outcome": rerun.verdict.outcome}
        for name, rerun in reruns.items()
    }
    named["honest"] = reruns["honest"].verdict.measurement
    named["idle"] = reruns["idle"].verdict.measurement
    named["forged"] = reruns["forged"].verdict.measurement

    request_rerun(run=claim("away", 5_000_000), user=ada)
    call_command("export_jobs", two.public_key, "jobs")
    [job] = Path("jobs").iterdir()
    result = make_result(parse_job(json.loads(job.read_text())), two)
    Path("away.result.json").write_text(json.dumps(result))


def add_files():
    facts["export"] = store_export().sha256
    call_command("export", "export.jsonl.zst")
    call_command("audit")
    call_command("backup", "backup.tar.gz")


add_accounts()
add_runs()
add_notes_and_reports()
add_submissions()
add_reruns()
add_files()

links = Mail.objects.filter(user=ada).values_list("unsubscribe_url", flat=True)
facts["links"] = {kind: next(link for link in links if f"/{kind}/" in link) for kind in ("unfollow", "unsubscribe")}
facts["named"] = {name: str(run.pk) for name, run in named.items()}
facts["runs"] = {str(run.pk): [run.digest, run.group_id] for run in Run.objects.all()}
facts["migrations"] = list(MigrationRecorder.Migration.objects.values_list("app", "name"))
Path("facts.json").write_text(json.dumps(facts))
