"""Invitations: an admin names an operator, and one machine of theirs registers itself."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.models import User
from accounts.tokens import token_digest
from backplane.links import absolute
from backplane.refusal import Refusal
from kernelindex_kit.records.enrolment import SECRET_PREFIX
from reruns.models import Invitation, Runner
from reruns.runners import checked_homepage, checked_name, register_runner
from runs.publishing.lock import catalog_lock

USUAL_DAYS = 7
MOST_DAYS = 90
_ASK_AGAIN = "Ask the index's admin for a new one."
_USE_ANOTHER_KEY = "To join as another runner, name a new file with --key."


@transaction.atomic
def invite_runner(
    *, operator: str, actor: User, reason: str, days: int = USUAL_DAYS, homepage: str = "", keep_busy: bool = True
) -> tuple[Invitation, str]:
    """Also gives the link, which is returned here and nowhere else."""
    if not 0 < days <= MOST_DAYS:
        raise Refusal(f"An invitation lasts from 1 to {MOST_DAYS} days.", status=400)
    secret = f"{SECRET_PREFIX}{secrets.token_hex(24)}"
    invitation = Invitation.objects.create(
        digest=token_digest(secret),
        operator=checked_name(operator),
        homepage=checked_homepage(homepage),
        keep_busy=keep_busy,
        expires_at=timezone.now() + timedelta(days=days),
    )
    record_decision(actor=actor, action="invite", target=invitation, reason=reason)
    return invitation, f"{absolute(invitation.get_absolute_url())}#{secret}"


def revoke_invitation(*, invitation: Invitation, actor: User, reason: str) -> None:
    with catalog_lock():
        invitation.refresh_from_db()
        if invitation.runner:
            raise Refusal(f"{invitation.runner} has used this invitation. Revoke that runner instead.")
        if invitation.revoked_at:
            raise Refusal("This invitation is revoked already.")
        decision = record_decision(actor=actor, action="revoke", target=invitation, reason=reason)
        invitation.revoked_at = decision.made_at
        invitation.save(update_fields=["revoked_at"])


def why_unusable(invitation: Invitation) -> str:
    """A sentence, or "" while a new machine can join with it."""
    match invitation.status:
        case "used":
            return f"This invitation has been used, and each admits one machine. {_ASK_AGAIN}"
        case "revoked":
            return f"This invitation has been revoked. {_ASK_AGAIN}"
        case "expired":
            return f"This invitation expired on {invitation.expires_at:%Y-%m-%d at %H:%M} UTC. {_ASK_AGAIN}"
    return ""


def invitation_for(*, secret: str, public_key: str) -> Invitation:
    """The invitation, if this key may use it or is the one that did."""
    invitation = Invitation.objects.select_related("runner").filter(digest=token_digest(secret)).first()
    if not invitation:
        raise Refusal("The index knows no such invitation. Check that you copied the whole link.", status=404)
    if invitation.runner and invitation.runner.public_key == public_key:
        if invitation.runner.revoked_at:
            raise Refusal("The runner that joined with this invitation has been revoked.", status=403)
        return invitation
    if reason := why_unusable(invitation):
        raise Refusal(reason, status=410)
    # Registering a known key again would move all its verdicts to this operator, and make imported ones count.
    known = Runner.objects.filter(public_key=public_key).first()
    if known:
        raise Refusal(f"The index already knows this machine's key, as “{known}” ({known.status}). {_USE_ANOTHER_KEY}")
    return invitation


def accept_invitation(*, secret: str, public_key: str, name: str, hardware: str) -> Runner:
    """The same key may ask again, since an answer can be lost. That changes nothing."""
    # Before the lock too, so that a stranger with no invitation never makes a writer wait.
    invitation_for(secret=secret, public_key=public_key)
    with catalog_lock():
        invitation = invitation_for(secret=secret, public_key=public_key)
        if invitation.runner:
            return invitation.runner
        if not hardware:
            raise Refusal("A machine that joins must name its hardware class.", status=400)
        # Names are public, so the default is not the machine's host name.
        name = checked_name(name or f"{hardware[:90]}-{public_key[:6]}")
        if Runner.objects.trusted().filter(name__iexact=name).exists():
            raise Refusal(f"Another runner is called “{name}”. Choose another --name.")
        invitation.runner = register_runner(
            name=name,
            operator=invitation.operator,
            public_key=public_key,
            hardware=hardware,
            keep_busy=invitation.keep_busy,
            homepage=invitation.homepage,
        )
        invitation.save(update_fields=["runner"])
        return invitation.runner
