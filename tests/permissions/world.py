"""An index with someone in every role, and one of everything that an address can name."""

import json
from dataclasses import dataclass

from allauth.account.forms import default_token_generator
from allauth.account.models import EmailConfirmationHMAC
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.contrib.contenttypes.models import ContentType
from django.test import Client

from accounts.mail import UNSUBSCRIBE
from accounts.models import Decision, Scope, User
from accounts.staff import appoint_moderator
from accounts.suspension import suspend_user
from accounts.tokens import create_token
from archive.downloads import store_export
from attestations.notes import post_attestation
from attestations.reports import file_report
from reruns.coverage.surveying import survey_changed_groups
from reruns.invitations import invite_runner
from reruns.requesting import request_rerun
from runs.following import UNFOLLOW
from runs.publishing.publish import publish
from submissions.models import Submission
from submissions.sending import preview_draft, save_draft, send_draft
from tests.permissions.table import OWNER_EVEN_SUSPENDED, SIGNED_IN, STAFF
from tests.records import make_bundle, make_user
from tests.reruns.fleet import make_result, make_runner, publish_claim, rerun_fully, start_job
from tests.reruns.unreferenced import reference_file


@dataclass
class World:
    # Each of these three is by role.
    cookies: dict
    tokens: dict
    # What fills the blanks in addresses, for the member and for the suspended member.
    things: dict


def make_world():
    users = {}
    tokens = {}
    cookies = {}
    for role in sorted(SIGNED_IN):
        is_admin = role == "admin"
        user = make_user(role, is_staff=is_admin, is_superuser=is_admin)
        users[role] = user
        tokens[role] = create_token(user=user, name="All", scopes=Scope.values)
        cookies[role] = _session_cookie(user, gives_second_factor=role in STAFF)
    for role in ("moderator", "uncoded"):
        appoint_moderator(user=users[role], actor=users["admin"], reason="Trusted")

    bundle = json.dumps(make_bundle().document)
    owned = {role: _things_of(users[role], bundle) for role in sorted(OWNER_EVEN_SUSPENDED)}
    suspend_user(user=users["suspended"], actor=users["admin"], reason="Spam")
    unowned = {
        **_runner_s_things(users["admin"]),
        **_keys_of_mailed_links(users["member"]),
        "bundle": bundle,
        "supplied": reference_file(),
        "export": store_export(),
        "public_note": owned["member"]["note"],
        "decision": Decision.objects.first(),
        "user_type": ContentType.objects.get_for_model(User).pk,
    }
    publish([reference_file()])
    survey_changed_groups()
    things = {role: own | unowned for role, own in owned.items()}
    return World(cookies, tokens, things)


def _session_cookie(user, *, gives_second_factor):
    TOTP.activate(user, generate_totp_secret())
    code = RecoveryCodes.activate(user).get_unused_codes()[0]
    client = Client()
    client.force_login(user)
    if gives_second_factor:
        client.post("/accounts/2fa/reauthenticate/", {"code": code})
    return f"sessionid={client.session.session_key}"


def _things_of(user, bundle):
    run = publish_claim(1_000_000 * user.pk, source="community", submitter=user)
    files = {"bundle.json": bundle.encode()}
    submission = Submission(user=user)
    preview_draft(draft=submission, files=files)
    send_draft(draft=submission, files=files)
    draft = Submission(user=user)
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


def _runner_s_things(admin):
    invitation, link = invite_runner(operator="Lab", actor=admin, reason="Known to us")
    runner = make_runner()
    claimed = publish_claim()
    finished = rerun_fully(claimed, runner)
    running, job = start_job(claimed, runner, ordered=True)
    return {
        "invitation": invitation,
        "secret": link.partition("#")[2],
        "runner": runner,
        "finished": finished,
        "running": running,
        "nonce": job.nonce,
        "result": make_result(job, runner),
    }


def _keys_of_mailed_links(member):
    newcomer = make_user("newcomer")
    newcomer.emailaddress_set.update(verified=False)
    return {
        "unfollow": UNFOLLOW.sign(str(member.follows.get().pk)),
        "unsubscribe": UNSUBSCRIBE.sign(str(member.pk)),
        "confirm": EmailConfirmationHMAC(newcomer.emailaddress_set.get()).key,
        "reset": f"{user_pk_to_url_str(newcomer)}-{default_token_generator.make_token(newcomer)}",
    }
