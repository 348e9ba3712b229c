"""Every URL and method, as every role, against a table of who may."""

import json
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from allauth.account.forms import default_token_generator
from allauth.account.models import EmailConfirmationHMAC
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.contrib import admin as django_admin
from django.contrib.contenttypes.models import ContentType
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import URLResolver, get_resolver, resolve
from django.utils.http import urlencode

from accounts.mail import UNSUBSCRIBE
from accounts.models import Decision, Scope, User
from accounts.staff import appoint_moderator
from accounts.suspension import suspend_user
from accounts.tokens import create_token
from archive.offering import store_export
from attestations.notes import post_attestation
from attestations.reports import file_report
from kernelindex_kit.records.signatures import authorization
from reruns.requesting import request_rerun
from runs.following import UNFOLLOW
from submissions.models import Submission
from submissions.sending import preview_draft, save_draft, send_draft
from tests.forms.cases import CASES
from tests.records import make_bundle, make_user
from tests.reruns.fleet import make_result, make_runner, publish_claim, rerun_fully, start_job

# "uncoded" is a moderator whose session has not given the second factor that staff need.
NOBODY = frozenset()
ADMIN = frozenset({"admin"})
STAFF = ADMIN | {"moderator"}
RUNNER = frozenset({"runner"})
OWNER = frozenset({"member"})
OWNER_EVEN_SUSPENDED = OWNER | {"suspended"}
OTHERS = STAFF | {"another", "uncoded"}
POSTERS = OWNER | OTHERS
SIGNED_IN = POSTERS | {"suspended"}
ALL = SIGNED_IN | {"anonymous", "runner"}


@dataclass(frozen=True)
class Row:
    """`url` names the member's things. Where only an owner may, the suspended member tries their own."""

    url: str
    get: frozenset = NOBODY
    post: frozenset = NOBODY
    body: dict = field(default_factory=dict)
    # Tables that even a refused request may write to.
    harmless: frozenset = frozenset()


def public(*urls):
    return [Row(url, ALL) for url in urls]


def forms(who, *urls):
    return [Row(url, who, who) for url in urls]


def screen(name, pk, *, see=STAFF, add=NOBODY, decide=None):
    """One model's admin pages. Nobody edits or deletes a record: `decide` says who may make each decision."""
    base = f"/admin/{name}"
    return [
        Row(f"{base}/", see, see),
        *(Row(f"{base}/{pk}/{page}/", see) for page in ("change", "history")),
        Row(f"{base}/{pk}/", STAFF),
        Row(f"{base}/{pk}/delete/"),
        Row(f"{base}/add/", add, add),
        Row(f"{base}/decide/unknown/"),
        *(
            Row(f"{base}/decide/{slug}/?id={pk}", who, who)
            for slugs, who in (decide or {}).items()
            for slug in slugs.split()
        ),
    ]


NOTE = {"type": "environment_note", "body": "A note"}
REPORT = {"category": "other", "body": "A report"}
# What someone who may not submit has typed is kept for them.
DRAFTS = {"submissions_submission", "submissions_upload"}
DIRECTORIES = [
    *("/operations", "/operations/{run.group.operation.slug}", "/gpus", "/gpus/{run.group.gpu_id}"),
    *("/implementations", "/implementations/{run.implementation.slug}", "/sources", "/sources/community"),
    *("/projects", "/projects/{run.implementation.project_id}"),
]
TABLE = [
    # Reading
    *public("/healthz", "/readyz", "/search?q=spin", "/search/suggestions?q=spin"),
    *public("/runs/{run.pk}", "/runs/{run.pk}/cite.bib", "/artifacts/{run.implementation.source_digest}"),
    *public("/", "/records", "/records/feed.xml", "/docs", "/docs/accounts", "/robots.txt", "/llms.txt"),
    *public("/sitemap.xml", "/sitemap-pages.xml", "/sitemap-runs-1.xml"),
    *public("/runs/{run.pk}/badge.svg", "/implementations/{run.implementation.slug}/badge.svg"),
    *public(*(root + page for root in ("", "/api/v1") for page in DIRECTORIES)),
    *public(
        *(
            f"/{page}?run={{run.pk}}&run={{finished.run_id}}"
            for page in ("compare", "compare.md", "compare.csv", "api/v1/compare")
        )
    ),
    *public(
        "/api/v1/runs",
        "/api/v1/runs/{run.pk}",
        "/api/v1/records",
        "/api/v1/totals",
        "/api/v1/groups?operation={run.group.operation.slug}",
    ),
    *public(*(f"/api/v1/groups/{{run.group_id}}{part}" for part in ("", "/ranking", "/unranked", "/records"))),
    *public("/export", "/export/latest.json", "/export/{export}"),
    *public("/api/v1/openapi.json", "/api/v1/docs", "/api/v1/search?q=spin"),
    Row("/api/v1/"),
    Row("/metrics"),
    # Notes and reports
    *public("/runs/{run.pk}/notes", "/notes/{public_note.pk}", "/notes/{public_note.pk}/samples.json"),
    *public("/notes/{public_note.pk}/replies", "/api/v1/attestations/{public_note.pk}/replies"),
    Row("/runs/{run.pk}/notes/new", ALL, POSTERS, NOTE),
    Row("/runs/{run.pk}/report", ALL, POSTERS, REPORT),
    Row("/notes/{note.pk}/reply", ALL, POSTERS, NOTE),
    Row("/notes/{note.pk}/flag", ALL, OTHERS, {"reason": "Spam"}),
    Row("/notes/{note.pk}/edit", OWNER | {"anonymous", "runner"}, OWNER, NOTE),
    Row("/notes/{note.pk}/withdraw", OWNER | {"anonymous", "runner"}, OWNER),
    Row("/reports/{report.reference}", OWNER_EVEN_SUSPENDED | STAFF),
    Row("/api/v1/runs/{run.pk}/attestations", ALL, POSTERS, NOTE),
    Row("/api/v1/runs/{run.pk}/reports", post=POSTERS, body=REPORT),
    # Reruns
    *public("/reruns", "/reruns/{finished.pk}", "/reruns/{finished.pk}/result.json", "/runs/{run.pk}/reruns/status"),
    *public("/api/v1/reruns/{finished.pk}", "/api/v1/runs/{run.pk}/claim"),
    Row("/runs/{run.pk}/reruns", post=POSTERS),
    Row("/reruns/{rerun.pk}/withdraw", post=OWNER),
    Row("/api/v1/runs/{run.pk}/reruns", ALL, POSTERS),
    Row("/api/runner/heartbeat", post=RUNNER),
    Row("/api/runner/jobs/{running.pk}/claim", post=RUNNER),
    Row("/api/runner/jobs/{running.pk}/failure", post=RUNNER, body=lambda own: {"nonce": own.nonce, "reason": "Broke"}),
    Row("/api/runner/results", post=RUNNER, body=lambda own: own.result),
    # Submissions
    Row("/submit", ALL, POSTERS, lambda own: {"text": own.bundle}, DRAFTS),
    Row("/submissions/{submission.pk}", OWNER_EVEN_SUSPENDED | STAFF, OWNER | STAFF, harmless=DRAFTS),
    Row("/submissions/{draft.pk}", OWNER_EVEN_SUSPENDED, OWNER, harmless=DRAFTS),
    Row("/submissions/{submission.pk}/files/{upload.pk}", OWNER_EVEN_SUSPENDED | STAFF),
    Row("/submissions/{submission.pk}/withdraw", post=OWNER_EVEN_SUSPENDED),
    Row("/runs/{run.pk}/correct", OWNER, OWNER, {"reason": "A mistake"}),
    Row(
        "/api/v1/submissions",
        post=POSTERS,
        body=lambda own: {"files": SimpleUploadedFile("b.json", own.bundle.encode())},
    ),
    Row("/api/v1/submissions/{submission.pk}", OWNER),
    # Accounts
    *public("/people/member"),
    *(Row(url, SIGNED_IN) for url in ("/account", "/account/data.json")),
    Row("/account/delete", SIGNED_IN, SIGNED_IN),
    Row("/account/mail", post=SIGNED_IN),
    Row("/account/tokens", post=POSTERS, body={"name": "New", "scopes": "attest"}),
    Row("/account/tokens/{token.pk}/revoke", post=OWNER_EVEN_SUSPENDED),
    Row("/follow/run/{run.pk}", ALL, SIGNED_IN),
    Row("/follow/operation/{run.group.operation.slug}", ALL, SIGNED_IN),
    # Whoever holds the link may use it.
    *forms(ALL, "/unfollow/{unfollow}", "/unsubscribe/{unsubscribe}", "/accounts/password/reset/key/{reset}/"),
    *forms(ALL, "/accounts/confirm-email/{confirm}/?next=/"),
    # Signing in
    *forms(ALL, "/accounts/login/", "/accounts/signup/", "/accounts/logout/", "/accounts/password/reset/"),
    *forms(ALL, "/accounts/confirm-email/"),
    *public("/accounts/inactive/", "/accounts/password/reset/done/"),
    *public("/accounts/password/reset/key/done/", "/accounts/3rdparty/login/cancelled/"),
    *forms(
        SIGNED_IN, "/accounts/email/", "/accounts/password/change/", "/accounts/password/set/", "/accounts/3rdparty/"
    ),
    *forms(
        SIGNED_IN,
        "/accounts/reauthenticate/",
        "/accounts/reauthenticate/code/",
        "/accounts/reauthenticate/code/confirm/",
    ),
    *forms(
        SIGNED_IN, "/accounts/2fa/reauthenticate/", "/accounts/2fa/totp/activate/", "/accounts/2fa/totp/deactivate/"
    ),
    *forms(SIGNED_IN, "/accounts/2fa/recovery-codes/generate/"),
    Row("/accounts/2fa/recovery-codes/", SIGNED_IN),
    Row("/accounts/2fa/recovery-codes/download/", SIGNED_IN, harmless={"mfa_authenticator"}),
    Row("/accounts/2fa/", SIGNED_IN),
    # These are steps of a sign-in that nobody here has begun. Those who are signed in are sent on.
    *forms(SIGNED_IN, "/accounts/login/code/confirm/", "/accounts/2fa/authenticate/"),
    *forms(NOBODY, "/accounts/3rdparty/signup/", "/accounts/3rdparty/login/error/"),
    *forms(NOBODY, "/accounts/github/login/", "/accounts/github/login/callback/"),
    # The admin
    *forms(STAFF, "/admin/", "/admin/runs/", "/admin/password_change/"),
    *(Row(url, STAFF) for url in ("/admin/password_change/done/", "/admin/jsi18n/")),
    *forms(STAFF | {"uncoded"}, "/admin/login/"),
    Row("/admin/logout/", ALL - STAFF, ALL),
    Row("/admin/autocomplete/"),
    Row("/admin/r/{user_type}/{user.pk}/", STAFF, STAFF),
    Row("/admin/unknown"),
    *screen("accounts/decision", "{decision.pk}"),
    *screen(
        "accounts/user",
        "{user.pk}",
        decide={"suspend lift-suspension": STAFF, "appoint remove-moderator remove-second-factor": ADMIN},
    ),
    *screen("attestations/note", "{note.pk}", decide={"hide restore dismiss-flags reopen-flags": STAFF}),
    *screen(
        "attestations/report",
        "{report.pk}",
        decide={"investigate rerun resolve dismiss duplicate retract reopen reinstate": STAFF},
    ),
    *screen("reruns/rerun", "{rerun.pk}", decide={"approve decline cancel reopen": STAFF}),
    *screen("reruns/runner", "{runner.pk}", add=ADMIN, decide={"pause resume revoke reinstate": ADMIN}),
    *screen("runs/artifact", "{run.implementation.source_digest}", decide={"take-down restore": STAFF}),
    *screen("runs/run", "{run.pk}", decide={"retract reinstate lift-supersession": STAFF}),
    *screen("runs/source", "community", decide={"trust distrust": ADMIN}),
    *screen("runs/verdict", "{finished.verdict_id}", decide={"uphold overrule": STAFF}),
    *screen("submissions/submission", "{submission.pk}", decide={"approve decline reopen revoke restore": STAFF}),
]
# These answer a POST, but no page has a form for them.
WITHOUT_A_FORM = {
    *("/admin/", "/admin/runs/", "/admin/login/", "/admin/logout/", "/admin/password_change/"),
    "/accounts/login/code/confirm/",
}


def things_of(user, bundle):
    run = publish_claim(1_000_000 * user.pk, source="community", submitter=user)
    submission, draft, files = Submission(user=user), Submission(user=user), {"bundle.json": bundle.encode()}
    preview_draft(draft=submission, files=files)
    send_draft(draft=submission, files=files)
    save_draft(draft=draft, files=files)
    return {
        "user": user,
        "run": run,
        "note": post_attestation(run=run, author=user, type="environment_note", body="Mine"),
        "report": file_report(run=run, reporter=user, category="other", body="Mine"),
        "rerun": request_rerun(run=run, user=user),
        "submission": submission,
        "upload": submission.uploads.get(),
        "draft": draft,
        "token": user.tokens.get(),
    }


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        users = {
            role: make_user(role, is_staff=role == "admin", is_superuser=role == "admin") for role in sorted(SIGNED_IN)
        }
        cookies, tokens = {}, {}
        for role, user in users.items():
            tokens[role] = create_token(user=user, name="All", scopes=Scope.values)
            TOTP.activate(user, generate_totp_secret())
            code = RecoveryCodes.activate(user).get_unused_codes()[0]
            (client := Client()).force_login(user)
            if role in STAFF:
                client.post("/accounts/2fa/reauthenticate/", {"code": code})
            cookies[role] = f"sessionid={client.session.session_key}"
        for role in ("moderator", "uncoded"):
            appoint_moderator(user=users[role], actor=users["admin"], reason="Trusted")
        bundle = json.dumps(make_bundle().document)
        own = {role: things_of(users[role], bundle) for role in OWNER_EVEN_SUSPENDED}
        suspend_user(user=users["suspended"], actor=users["admin"], reason="Spam")
        runner, claimed, newcomer = make_runner(), publish_claim(), make_user("newcomer")
        finished = rerun_fully(claimed, runner)
        running, job = start_job(claimed, runner, ordered=True)
        newcomer.emailaddress_set.update(verified=False)
        shared = {
            "bundle": bundle,
            "runner": runner,
            "finished": finished,
            "running": running,
            "nonce": job.nonce,
            "result": make_result(job, runner),
            "export": store_export(),
            "public_note": own["member"]["note"],
            "decision": Decision.objects.first(),
            "user_type": ContentType.objects.get_for_model(User).pk,
            "unfollow": UNFOLLOW.sign(str(users["member"].follows.get().pk)),
            "unsubscribe": UNSUBSCRIBE.sign(str(users["member"].pk)),
            "confirm": EmailConfirmationHMAC(newcomer.emailaddress_set.get()).key,
            "reset": f"{user_pk_to_url_str(newcomer)}-{default_token_generator.make_token(newcomer)}",
        }
        yield SimpleNamespace(cookies=cookies, tokens=tokens, own={role: own[role] | shared for role in own})
        transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def _guarded(db, settings):
    settings.STAFF_NEED_TWO_FACTOR = True
    settings.METRICS_TOKEN = "a token that no role has"


def send(client, world, row, method, role):
    """Each role presents all that it has: a session, and a token with every scope or a runner's signature."""
    allowed = row.get | row.post
    own = world.own["suspended" if role == "suspended" and "another" not in allowed else "member"]
    url = row.url.format(**own)
    body = row.body(SimpleNamespace(**own)) if callable(row.body) else row.body
    if "files" in body:
        content = encode_multipart(BOUNDARY, body), MULTIPART_CONTENT
    elif url.startswith("/api/"):
        content = json.dumps(body).encode(), "application/json"
    else:
        content = urlencode(body).encode(), "application/x-www-form-urlencoded"
    headers = {"Cookie": world.cookies.get(role, "")}
    if role == "runner":
        headers["Authorization"] = authorization(own["runner"].key, urlsplit(url).path, content[0], int(time.time()))
    elif role in world.tokens:
        headers["Authorization"] = f"Bearer {world.tokens[role]}"
    client.cookies.clear()
    return client.generic(method, url, *content, headers=headers)


def is_refusal(response):
    if response.status_code == 302:
        return response.url.startswith(("/accounts/login/", "/admin/login/"))
    return response.status_code in (401, 403, 404, 405)


@contextmanager
def undone():
    """Undoes what is done inside, and gives the tables that it wrote to. Sessions and counters do not count."""
    tables = set()

    def watch(execute, sql, *rest):
        if (write := re.match(r'(?:INSERT.*? INTO|UPDATE|DELETE FROM) "?(\w+)', sql)) and "last_used_at" not in sql[
            :60
        ]:
            tables.add(write[1])
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(watch):
        yield tables
        transaction.set_rollback(True)
    tables -= {"django_session", "backplane_cache", "backplane_stamp"}


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.url)
def test_only_those_who_may_are_served(client, world, row):
    wrong = []
    for role in sorted(ALL):
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            with undone() as written:
                response = send(client, world, row, method, role)
            status, may = response.status_code, role in {"GET": row.get, "POST": row.post}.get(method, ())
            if may:
                right = (status < 400 or status in (409, 422)) and not is_refusal(response)
            elif method == "PUT" and role in row.post:
                # Django's form views take a PUT for a POST.
                right = True
            else:
                # Others take any method for a GET, which gives nothing more away.
                right = (is_refusal(response) or role in row.get) and written <= row.harmless
            if not right:
                wrong.append(f"{method} as {role}: {status} {response.get('Location', '')} {written or ''}")
    assert not wrong, "\n".join(wrong)


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = URLResolver._join_route(prefix, str(pattern.pattern))
        yield from routes(pattern.url_patterns, route) if hasattr(pattern, "url_patterns") else [route]


def test_every_url_and_decision_has_a_row(world):
    paths = {urlsplit(row.url.format(**world.own["member"])).path for row in TABLE}
    assert set(routes(get_resolver().url_patterns)) - {resolve(path).route for path in paths} == set()
    screens = django_admin.site._registry.values()
    decisions = {f"/admin/{s.opts.app_label}/{s.opts.model_name}/decide/{c.slug}/" for s in screens for c in s.choices}
    assert decisions - paths == set()


def test_every_form_is_sent_twice_in_a_test(world):
    """The tests of the admin's decisions find them by themselves."""
    posted = {urlsplit(row.url.format(**world.own["member"])).path for row in TABLE if row.post}
    posted |= {"/accounts/github/login/", "/accounts/3rdparty/signup/"}
    with_forms = {path for path in posted - WITHOUT_A_FORM if not re.match(r"/api/|/admin/(r/|.*/decide/)", path)}
    lists = {f"/admin/{model._meta.app_label}/{model._meta.model_name}/" for model in django_admin.site._registry}
    assert {resolve(path).route for path in with_forms - lists} == {route for route, _ in CASES.values()}


def test_another_site_cannot_post_with_a_members_session(world):
    client = Client(enforce_csrf_checks=True)
    for row in TABLE:
        if not row.url.startswith(("/api/", "/unfollow/", "/unsubscribe/")):
            with undone() as written:
                send(client, world, row, "POST", "member" if "member" in row.post else "admin")
            assert not written, row.url
