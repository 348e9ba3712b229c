"""A user's submissions, for the download and the deletion of their account."""

import dataclasses
from typing import Any

from accounts.models import User
from archive.models import Export
from backplane.links import absolute
from kernelindex_kit.importers.reading import Options
from runs.models import Project
from runs.publishing.lock import catalog_lock
from runs.search.index import forget_author
from submissions.filing import project_of


def submissions_data(user: User) -> list[dict[str, Any]]:
    options = [option.name for option in dataclasses.fields(Options)]
    fields = ["id", "state", "text", "text_name", *options, "repeats", "note", "created_at", "reason"]
    return [
        {
            **{name: getattr(submission, name) for name in fields},
            "files": [absolute(upload.get_absolute_url()) for upload in submission.uploads.defer("content")],
            "runs": list(submission.runs.values_list("pk", flat=True)),
        }
        for submission in user.submissions.defer("preview").order_by("created_at")
    ]


def erase_submissions(*, user: User) -> None:
    """Published runs stay, with nothing left that leads to the person. Search and exports hold the name too."""
    with catalog_lock():
        user.submissions.all().delete()
        if project := Project.objects.filter(pk=project_of(user).slug).first():
            forget_author(project.slug, project.name)
            Project.objects.filter(pk=project.pk).update(name="Former member (community)")
            Export.objects.all().delete()
        user.runs.update(submitter=None)
