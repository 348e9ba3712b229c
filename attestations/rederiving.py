"""Deriving again what is stored with each note, after a change to the rules."""

from attestations.agreement import check_agreement
from attestations.markup import html_of
from attestations.models import Note
from backplane.batching import key_batches
from backplane.locks import lock_scopes
from runs.publishing.lock import catalog_lock

NOTES_AT_ONCE = 200


def rederive_notes() -> None:
    """Each note's HTML, and whether its card and time bear the claim out."""
    for keys in key_batches(Note.objects.filter(withdrawn_at=None), NOTES_AT_ONCE):
        with catalog_lock():
            for note in Note.objects.filter(pk__in=keys).select_related("run__group__gpu"):
                stored = (note.html, note.mismatch)
                note.html = html_of(note.body)
                check_agreement(note, confirmed=True)
                if (note.html, note.mismatch) != stored:
                    lock_scopes(note.run.scope)
                    # Its author does not wait for the catalog, and may have edited or erased it since it was read.
                    unchanged = Note.objects.filter(pk=note.pk, edited_at=note.edited_at, withdrawn_at=None)
                    unchanged.update(html=note.html, mismatch=note.mismatch)
