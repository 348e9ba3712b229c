"""What a submitter does: keep a draft, preview it, send it and withdraw it."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.limits import count_against_limit, lock_user
from accounts.models import User
from backplane.refusal import Refusal
from kernelindex_kit.records.digests import json_digest
from submissions.models import State, Submission, Upload
from submissions.preview import preview_of

# For each user, and for all who have yet to sign in together.
MOST_DRAFTS = 10
DRAFT_LIFE = timedelta(days=30)


def save_draft(*, draft: Submission, files: Mapping[str, bytes]) -> None:
    """`files` are all that it should now hold. A change to what it would publish clears its preview."""
    with transaction.atomic():
        _require_draft(draft)
        _store(draft, files)
        _delete_old_drafts(but=draft)


def claim_draft(*, draft: Submission, user: User, continues: str) -> None:
    """Give an ownerless draft to the user who has just signed in.

    If their session ended while they were editing a draft, `continues` is its id. This one replaces it, and keeps its
    files. That id comes from the address, so it can be any text.
    """
    with transaction.atomic():
        files = draft.files()
        for earlier in user.submissions.filter(state=State.DRAFT).only("pk"):
            if str(earlier.pk) == continues:
                files = earlier.files() | files
                earlier.delete()
        draft.user = user
        save_draft(draft=draft, files=files)


def preview_draft(*, draft: Submission, files: Mapping[str, bytes]) -> None:
    """Set the draft's preview, and save it if the draft is stored. The files are read outside any transaction."""
    assert draft.user
    with transaction.atomic():
        count_against_limit(user=draft.user, action="previews")
    draft.digest = _digest(draft, files)
    draft.preview = preview_of(draft, files)
    draft.run_count = len(draft.preview["runs"])
    unchanged = Submission.objects.filter(pk=draft.pk, state=State.DRAFT, digest=draft.digest)
    unchanged.update(preview=draft.preview, run_count=draft.run_count)


def waiting_duplicate_of(draft: Submission) -> Submission | None:
    """The submission in which the same files, with the same options, already wait."""
    return Submission.objects.filter(user=draft.user, state=State.WAITING, digest=draft.digest).first()


def send_draft(*, draft: Submission, files: Mapping[str, bytes]) -> Submission:
    """Gives the submission that now waits. If the same files were sent before, that is the one, with both notes."""
    assert draft.user
    with transaction.atomic():
        lock_user(draft.user)
        if earlier := waiting_duplicate_of(draft):
            _add_note(earlier, draft.note)
            Submission.objects.filter(pk=draft.pk, state=State.DRAFT).delete()
            return earlier
        _require_draft(draft)
        if not draft.is_ready or draft.digest != _digest(draft, files):
            raise Refusal("Only a previewed submission with a new run and no problems can be sent.")
        count_against_limit(user=draft.user, action="submissions")
        draft.state = State.WAITING
        draft.sent_at = timezone.now()
        _store(draft, files)
    return draft


def withdraw_submission(*, submission: Submission, user: User) -> None:
    """A draft is deleted. One that was sent can be withdrawn until a moderator decides."""
    own = user.submissions.filter(pk=submission.pk)
    if own.filter(state=State.WAITING).update(state=State.WITHDRAWN):
        return
    deleted, _ = own.filter(state=State.DRAFT).delete()
    if not deleted:
        raise Refusal("This submission is no longer waiting for review.")


def _delete_old_drafts(*, but: Submission) -> None:
    """Those of its owner that are over the limit, and anyone's that have expired."""
    others = Submission.objects.filter(state=State.DRAFT).exclude(pk=but.pk)
    surplus = others.filter(user=but.user).order_by("-created_at")[MOST_DRAFTS - 1 :]
    expired = Q(created_at__lt=timezone.now() - DRAFT_LIFE)
    others.filter(Q(pk__in=surplus) | expired).delete()


def _add_note(submission: Submission, note: str) -> None:
    assert submission.user
    if note not in submission.note:
        count_against_limit(user=submission.user, action="submissions")
        submission.note = f"{submission.note}\n\n{note}".strip()
        submission.save(update_fields=["note"])


def _require_draft(draft: Submission) -> None:
    """It also locks the draft's row, so that it cannot be sent meanwhile."""
    stored = Submission.objects.select_for_update().filter(pk=draft.pk).values_list("state", flat=True).first()
    if stored not in (None, State.DRAFT):
        raise Refusal("This submission has been sent, so it can no longer change.")


def _store(draft: Submission, files: Mapping[str, bytes]) -> None:
    digest = _digest(draft, files)
    has_changed = digest != draft.digest
    if has_changed:
        draft.digest = digest
        draft.preview = None
        draft.run_count = 0
    was_stored = draft.is_stored
    draft.save()
    if has_changed or not was_stored:
        draft.uploads.all().delete()
        for name, content in files.items():
            Upload.objects.create(submission=draft, name=name, size=len(content), content=content)


def _digest(draft: Submission, files: Mapping[str, bytes]) -> str:
    uploads = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    options = asdict(draft.options) | {"date": str(draft.date)}
    return json_digest([uploads, draft.text, draft.text_name, options, draft.repeats, str(draft.supersedes_id)])
