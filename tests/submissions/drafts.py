"""Submissions for tests."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from submissions.models import Submission
from submissions.review import approve_submission
from submissions.sending import preview_draft, send_draft

TRITON_CSV = "N,Triton,Torch\n1024,0.5,0.9\n"
OPTIONS = {"gpu": "L40S", "unit": "ms", "date": "2026-01-02"}


def text_of(*bundles):
    return "\n".join(json.dumps(bundle.document) for bundle in bundles)


def upload(name, text):
    return SimpleUploadedFile(name, text.encode())


def _files_of(bundles):
    return {"runs.jsonl": text_of(*bundles).encode()}


def previewed(user, *bundles, **fields):
    draft = Submission(user=user, **fields)
    preview_draft(draft=draft, files=_files_of(bundles))
    return draft


def make_submission(user, *bundles, **fields):
    """One that waits for review."""
    draft = previewed(user, *bundles, **fields)
    return send_draft(draft=draft, files=_files_of(bundles))


def approved(user, moderator, *bundles, **fields):
    submission = make_submission(user, *bundles, **fields)
    approve_submission(submission=submission, actor=moderator, reason="Looks right")
    return submission
