"""Taking from a member a file that a run's record names by its digest, and that the index lacks."""

from collections.abc import Iterator
from contextlib import suppress

import orjson
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from accounts.limits import count_against_limit
from accounts.models import User
from backplane.refusal import Refusal
from kernelindex_kit.importers.solution import code_files_of
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.saved_forms import forms_with_digests
from reruns.needed_files import NeededFile, distinct, needed_files
from runs.code_terms import terms_of_code
from runs.models import Artifact, Run
from runs.publishing.lock import catalog_lock
from runs.publishing.publish import publish

MOST_MIB = 4
# Of a solution's JSON.
MOST_FILES_TRIED = 100


def named_files_of(run: Run) -> list[NeededFile]:
    """Only these have a digest that a supplied file can be held to."""
    return [file for file in distinct(needed_files(run)) if not file.is_attached]


def supply_file(*, run: Run, user: User, upload: UploadedFile[bytes]) -> tuple[NeededFile, bool]:
    """Returns the file that it turned out to be, and whether the index lacked it. A refused try counts too."""
    with transaction.atomic():
        count_against_limit(user=user, action="supplied files")
    named = {file.digest: file for file in named_files_of(run)}
    if not named:
        raise Refusal("This run's record names no file by its digest, so no file can be checked against it.")
    given = _text_of(upload)
    forms = {digest: form for text in _texts_in(given) for digest, form in forms_with_digests(text, named).items()}
    if not forms:
        raise Refusal(_why_unfit(given, list(named.values())), status=422)
    file = min((named[digest] for digest in forms), key=lambda file: file.state != "not held")

    with catalog_lock():
        stored = Artifact.objects.filter(pk=file.digest)
        if stored.filter(removed_at__isnull=False).exists():
            raise Refusal("A moderator has taken this file down, and only a moderator can restore it.", status=410)
        if stored.exists():
            return file, False
        publish([File.of_code(file.role, name_of(run, file), forms[file.digest], terms_of_code(run, file.digest))])
        stored.update(supplied_by=user)
    return file, True


def name_of(run: Run, file: NeededFile) -> str:
    """The record's name for it. The member's own is never shown."""
    if file.role == "source":
        return run.implementation.manifest.spec["source"].get("fileName") or file.role
    return file.role


def _text_of(upload: UploadedFile[bytes]) -> str:
    if (upload.size or 0) > MOST_MIB * 2**20:
        raise Refusal(f"That file is larger than {MOST_MIB} MiB, which is the limit.", status=413)
    try:
        return upload.read().decode()
    except UnicodeDecodeError:
        raise Refusal("That file is not UTF-8 text. Send the code itself, and not an archive.", status=422) from None


def _texts_in(text: str) -> Iterator[str]:
    """A solution's code is published inside its JSON."""
    yield text
    with suppress(orjson.JSONDecodeError, RecordError):
        yield from list(code_files_of(orjson.loads(text.removeprefix("\ufeff"))).values())[:MOST_FILES_TRIED]


def _why_unfit(given: str, named: list[NeededFile]) -> str:
    lacking = [file for file in named if file.state == "not held"] or named
    wanted = " and ".join(f"{file.digest} as its {file.noun}" for file in lacking)
    return f"That is another file. Its digest is {text_digest(given)}, and the run names {wanted}."
