"""The six forms that people fill in about a run: their addresses, their fields and their wording."""

from attestations.composer import Composer
from attestations.forms import AttestationForm, FlagForm, MeasuredAttestationForm, PostForm, ReplyForm, ReportForm
from attestations.models import Note
from attestations.notes import EDITABLE_FIELDS
from backplane.links import url_for
from runs.models import Run


def attestation_composer(run: Run) -> Composer:
    return Composer(
        run=run,
        url=url_for("attest", run.pk),
        name="note",
        title="Add a reproduction or note",
        button="Post",
        form_class=AttestationForm,
        hint="“Reproduced” needs a time to count. Notes are public, and posting one follows this run, for its replies.",
        has_preview=True,
    )


def report_composer(run: Run) -> Composer:
    return Composer(
        run=run,
        url=url_for("report", run.pk),
        name="report",
        title="Report an issue with this run",
        button="Send",
        form_class=ReportForm,
        hint="Only moderators see a report and who sent it. You get a reference, and the outcome by mail.",
        private=True,
    )


def reply_composer(note: Note) -> Composer:
    return Composer(
        run=note.run,
        note=note,
        url=url_for("reply_to_note", note.pk),
        name=f"reply-{note.pk}",
        title="Reply to a note",
        button="Post reply",
        form_class=ReplyForm,
        has_preview=True,
    )


def edit_composer(note: Note) -> Composer:
    # A form can be posted after its note was hidden, and must not then give the hidden text away.
    initial = {name: getattr(note, name) for name in EDITABLE_FIELDS} if note.is_visible else {}
    return Composer(
        run=note.run,
        note=note,
        url=url_for("edit_note", note.pk),
        name=f"edit-{note.pk}",
        title="Edit your note",
        button="Save",
        form_class=_form_for_editing(note),
        hint="The note will be marked as edited.",
        has_preview=True,
        initial=initial,
    )


def withdrawal_composer(note: Note) -> Composer:
    return Composer(
        run=note.run,
        note=note,
        url=url_for("withdraw_note", note.pk),
        name=f"withdraw-{note.pk}",
        title="Withdraw your note",
        button="Withdraw",
        form_class=PostForm,
        hint="The note will leave the page and the tally for good. Replies to it stay.",
    )


def flag_composer(note: Note) -> Composer:
    return Composer(
        run=note.run,
        note=note,
        url=url_for("flag_note", note.pk),
        name=f"flag-{note.pk}",
        title="Flag a note",
        button="Flag",
        form_class=FlagForm,
        hint="Only moderators see a flag and who raised it.",
        private=True,
    )


def _form_for_editing(note: Note) -> type[PostForm]:
    if note.parent_id:
        return ReplyForm
    if note.spread or note.environment:
        return MeasuredAttestationForm
    return AttestationForm
