"""Who may use each address. A new route needs a row here.

A blank in an address, such as {run.pk}, is filled with one of the things that `world.py` makes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.reruns.unreferenced import CODE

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
SIGNED_OUT = RUNNER | {"anonymous"}
ALL = SIGNED_IN | SIGNED_OUT


@dataclass(frozen=True)
class Row:
    """`url` names the member's things. Where only an owner may, the suspended member tries their own."""

    url: str
    # The roles that may use each method.
    get: frozenset = NOBODY
    post: frozenset = NOBODY
    # What is posted, or a function that makes it from the member's things.
    body: dict | Callable = field(default_factory=dict)
    # Tables that even a refused request may write to.
    harmless: frozenset = frozenset()


def public(url):
    return Row(url, get=ALL)


def form(url, who):
    return Row(url, get=who, post=who)


def admin_pages(model, pk, *, readers=STAFF, add=NOBODY, decisions=(), admin_decisions=()):
    """Nobody edits or deletes a row. Staff may make `decisions`, and only an admin `admin_decisions`."""
    base = f"/admin/{model}"
    rows = [
        form(f"{base}/", readers),
        # It only redirects to the next.
        Row(f"{base}/{pk}/", get=STAFF),
        Row(f"{base}/{pk}/change/", get=readers),
        Row(f"{base}/{pk}/history/", get=readers),
        form(f"{base}/{pk}/delete/", NOBODY),
        form(f"{base}/add/", add),
        form(f"{base}/decide/unknown/", NOBODY),
    ]
    rows += [form(f"{base}/decide/{slug}/?id={pk}", STAFF) for slug in decisions]
    rows += [form(f"{base}/decide/{slug}/?id={pk}", ADMIN) for slug in admin_decisions]
    return rows


NOTE = {"type": "environment_note", "body": "A note"}
REPORT = {"category": "other", "body": "A report"}
# What someone who may not submit has typed is kept for them.
DRAFTS = {"submissions_submission", "submissions_upload"}

READING = [
    public("/healthz"),
    public("/readyz"),
    public("/search?q=spin"),
    public("/search/suggestions?q=spin"),
    public("/runs/{run.pk}"),
    public("/runs/{run.pk}/cite.bib"),
    public("/artifacts/{run.implementation.source_digest}"),
    public("/artifacts/{supplied.digest}/notice"),
    public("/runs/{run.pk}/code.zip"),
    public("/"),
    public("/records"),
    public("/records/feed.xml"),
    public("/docs"),
    public("/docs/accounts"),
    public("/robots.txt"),
    public("/llms.txt"),
    public("/sitemap.xml"),
    public("/sitemap-pages.xml"),
    public("/sitemap-runs-1.xml"),
    public("/runs/{run.pk}/badge.svg"),
    public("/implementations/{run.implementation.slug}/badge.svg"),
    public("/operations"),
    public("/operations/{run.group.operation.slug}"),
    public("/gpus"),
    public("/gpus/{run.group.gpu_id}"),
    public("/implementations"),
    public("/implementations/{run.implementation.slug}"),
    public("/sources"),
    public("/sources/community"),
    public("/projects"),
    public("/projects/{run.implementation.project_id}"),
    public("/api/v1/operations"),
    public("/api/v1/operations/{run.group.operation.slug}"),
    public("/api/v1/gpus"),
    public("/api/v1/gpus/{run.group.gpu_id}"),
    public("/api/v1/implementations"),
    public("/api/v1/implementations/{run.implementation.slug}"),
    public("/api/v1/sources"),
    public("/api/v1/sources/community"),
    public("/api/v1/projects"),
    public("/api/v1/projects/{run.implementation.project_id}"),
    public("/compare?run={run.pk}&run={finished.run_id}"),
    public("/compare.md?run={run.pk}&run={finished.run_id}"),
    public("/compare.csv?run={run.pk}&run={finished.run_id}"),
    public("/api/v1/compare?run={run.pk}&run={finished.run_id}"),
    public("/api/v1/runs"),
    public("/api/v1/runs/{run.pk}"),
    public("/api/v1/records"),
    public("/api/v1/totals"),
    public("/api/v1/groups?operation={run.group.operation.slug}"),
    public("/api/v1/groups/{run.group_id}"),
    public("/api/v1/groups/{run.group_id}/ranking"),
    public("/api/v1/groups/{run.group_id}/unranked"),
    public("/api/v1/groups/{run.group_id}/records"),
    public("/export"),
    public("/export/latest.json"),
    public("/export/{export}"),
    public("/api/v1/openapi.json"),
    public("/api/v1/docs"),
    public("/api/v1/search?q=spin"),
    Row("/api/v1/"),
    Row("/metrics"),
]

NOTES_AND_REPORTS = [
    public("/runs/{run.pk}/notes"),
    public("/notes/{public_note.pk}"),
    public("/notes/{public_note.pk}/samples.json"),
    public("/notes/{public_note.pk}/replies"),
    public("/api/v1/attestations/{public_note.pk}/replies"),
    Row("/runs/{run.pk}/notes/new", get=ALL, post=POSTERS, body=NOTE),
    Row("/runs/{run.pk}/report", get=ALL, post=POSTERS, body=REPORT),
    Row("/notes/{note.pk}/reply", get=ALL, post=POSTERS, body=NOTE),
    Row("/notes/{note.pk}/flag", get=ALL, post=OTHERS, body={"reason": "Spam"}),
    Row("/notes/{note.pk}/edit", get=OWNER | SIGNED_OUT, post=OWNER, body=NOTE),
    Row("/notes/{note.pk}/withdraw", get=OWNER | SIGNED_OUT, post=OWNER),
    Row("/reports/{report.reference}", get=OWNER_EVEN_SUSPENDED | STAFF),
    Row("/api/v1/runs/{run.pk}/attestations", get=ALL, post=POSTERS, body=NOTE),
    Row("/api/v1/runs/{run.pk}/reports", post=POSTERS, body=REPORT),
]


def _its_own_code(things):
    return {"file": SimpleUploadedFile("kernel.py", CODE.encode())}


RERUNS = [
    public("/reruns"),
    public("/reruns/sources/{run.source_id}/{run.group.gpu_id}"),
    Row("/runs/{run.pk}/supply", get=SIGNED_IN, post=POSTERS, body=_its_own_code),
    Row("/api/v1/runs/{run.pk}/files", post=POSTERS, body=_its_own_code),
    public("/reruns/{finished.pk}"),
    public("/reruns/{finished.pk}/result.json"),
    public("/runs/{run.pk}/reruns/status"),
    public("/api/v1/reruns/{finished.pk}"),
    public("/api/v1/runs/{run.pk}/claim"),
    Row("/runs/{run.pk}/reruns", post=POSTERS),
    Row("/reruns/{rerun.pk}/withdraw", post=OWNER),
    Row("/api/v1/runs/{run.pk}/reruns", get=ALL, post=POSTERS),
    public("/join/{invitation.pk}"),
    public("/operators/{runner.operator}"),
    # Any key may sign these two.
    Row("/api/runner/invitation", post=RUNNER, body=lambda own: {"secret": own.secret}),
    Row("/api/runner/enrolment", post=RUNNER, body=lambda own: {"secret": own.secret, "name": "", "hardware": "a"}),
    Row("/api/runner/poll", post=RUNNER),
    Row("/api/runner/heartbeat", post=RUNNER),
    Row("/api/runner/jobs/{running.pk}/hand-back", post=RUNNER, body=lambda own: {"nonce": own.nonce}),
    Row("/api/runner/jobs/{running.pk}/claim", post=RUNNER),
    Row("/api/runner/jobs/{running.pk}/failure", post=RUNNER, body=lambda own: {"nonce": own.nonce, "reason": "Broke"}),
    Row("/api/runner/results", post=RUNNER, body=lambda own: own.result),
]

SUBMISSIONS = [
    Row("/submit", get=ALL, post=POSTERS, body=lambda own: {"text": own.bundle}, harmless=DRAFTS),
    Row("/submissions/{submission.pk}", get=OWNER_EVEN_SUSPENDED | STAFF, post=OWNER | STAFF, harmless=DRAFTS),
    Row("/submissions/{draft.pk}", get=OWNER_EVEN_SUSPENDED, post=OWNER, harmless=DRAFTS),
    Row("/submissions/{submission.pk}/files/{upload.pk}", get=OWNER_EVEN_SUSPENDED | STAFF),
    Row("/submissions/{submission.pk}/withdraw", post=OWNER_EVEN_SUSPENDED),
    Row("/runs/{run.pk}/correct", get=OWNER, post=OWNER, body={"reason": "A mistake"}),
    Row(
        "/api/v1/submissions",
        post=POSTERS,
        body=lambda own: {"files": SimpleUploadedFile("b.json", own.bundle.encode())},
    ),
    Row("/api/v1/submissions/{submission.pk}", get=OWNER),
]

ACCOUNTS = [
    public("/people/member"),
    Row("/account", get=SIGNED_IN),
    Row("/account/data.json", get=SIGNED_IN),
    form("/account/delete", SIGNED_IN),
    Row("/account/mail", post=SIGNED_IN),
    Row("/account/tokens", post=POSTERS, body={"name": "New", "scopes": "attest"}),
    Row("/account/tokens/{token.pk}/revoke", post=OWNER_EVEN_SUSPENDED),
    Row("/follow/run/{run.pk}", get=ALL, post=SIGNED_IN),
    Row("/follow/operation/{run.group.operation.slug}", get=ALL, post=SIGNED_IN),
    # Whoever holds the link may use it.
    form("/unfollow/{unfollow}", ALL),
    form("/unsubscribe/{unsubscribe}", ALL),
    form("/accounts/password/reset/key/{reset}/", ALL),
    form("/accounts/confirm-email/{confirm}/?next=/", ALL),
]

SIGNING_IN = [
    form("/accounts/login/", ALL),
    form("/accounts/signup/", ALL),
    form("/accounts/logout/", ALL),
    form("/accounts/password/reset/", ALL),
    form("/accounts/confirm-email/", ALL),
    public("/accounts/inactive/"),
    public("/accounts/password/reset/done/"),
    public("/accounts/password/reset/key/done/"),
    public("/accounts/3rdparty/login/cancelled/"),
    form("/accounts/email/", SIGNED_IN),
    form("/accounts/password/change/", SIGNED_IN),
    form("/accounts/password/set/", SIGNED_IN),
    form("/accounts/3rdparty/", SIGNED_IN),
    form("/accounts/reauthenticate/", SIGNED_IN),
    form("/accounts/reauthenticate/code/", SIGNED_IN),
    form("/accounts/reauthenticate/code/confirm/", SIGNED_IN),
    form("/accounts/2fa/reauthenticate/", SIGNED_IN),
    form("/accounts/2fa/totp/activate/", SIGNED_IN),
    form("/accounts/2fa/totp/deactivate/", SIGNED_IN),
    form("/accounts/2fa/recovery-codes/generate/", SIGNED_IN),
    Row("/accounts/2fa/recovery-codes/", get=SIGNED_IN),
    Row("/accounts/2fa/recovery-codes/download/", get=SIGNED_IN, harmless={"mfa_authenticator"}),
    Row("/accounts/2fa/", get=SIGNED_IN),
    # These are steps of a sign-in that nobody here has begun. Those who are signed in are sent on.
    form("/accounts/login/code/confirm/", SIGNED_IN),
    form("/accounts/2fa/authenticate/", SIGNED_IN),
    form("/accounts/3rdparty/signup/", NOBODY),
    form("/accounts/3rdparty/login/error/", NOBODY),
    form("/accounts/github/login/", NOBODY),
    form("/accounts/github/login/callback/", NOBODY),
]

THE_ADMIN = [
    form("/admin/", STAFF),
    form("/admin/runs/", STAFF),
    form("/admin/password_change/", STAFF),
    Row("/admin/password_change/done/", get=STAFF),
    Row("/admin/jsi18n/", get=STAFF),
    form("/admin/login/", STAFF | {"uncoded"}),
    Row("/admin/logout/", get=ALL - STAFF, post=ALL),
    Row("/admin/autocomplete/"),
    form("/admin/r/{user_type}/{user.pk}/", STAFF),
    Row("/admin/unknown"),
    *admin_pages("accounts/decision", "{decision.pk}"),
    *admin_pages(
        "accounts/user",
        "{user.pk}",
        decisions=["suspend", "lift-suspension"],
        admin_decisions=["appoint", "remove-moderator", "remove-second-factor"],
    ),
    *admin_pages("attestations/note", "{note.pk}", decisions=["hide", "restore", "dismiss-flags", "reopen-flags"]),
    *admin_pages(
        "attestations/report",
        "{report.pk}",
        decisions=["investigate", "rerun", "resolve", "dismiss", "duplicate", "retract", "reopen", "reinstate"],
    ),
    *admin_pages("reruns/invitation", "{invitation.pk}", readers=ADMIN, add=ADMIN, admin_decisions=["revoke"]),
    *admin_pages("reruns/rerun", "{rerun.pk}", decisions=["approve", "decline", "cancel", "reopen"]),
    *admin_pages("reruns/runner", "{runner.pk}", add=ADMIN, admin_decisions=["pause", "resume", "revoke", "reinstate"]),
    *admin_pages("runs/artifact", "{run.implementation.source_digest}", decisions=["take-down", "restore"]),
    *admin_pages("runs/run", "{run.pk}", decisions=["retract", "reinstate", "lift-supersession"]),
    *admin_pages("runs/source", "community", admin_decisions=["trust", "distrust"]),
    *admin_pages("runs/verdict", "{finished.verdict_id}", decisions=["uphold", "overrule"]),
    *admin_pages(
        "submissions/submission", "{submission.pk}", decisions=["approve", "decline", "reopen", "revoke", "restore"]
    ),
]

TABLE = READING + NOTES_AND_REPORTS + RERUNS + SUBMISSIONS + ACCOUNTS + SIGNING_IN + THE_ADMIN
