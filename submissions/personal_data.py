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
from submissions.models import Submission


def submissions_data(user: User) -> list[dict[str, Any]]:
    return [_data_of(submission) for submission in user.submissions.defer("preview").order_by("created_at")]


def _data_of(submission: Submission) -> dict[str, Any]:
    options = [option.name for option in dataclasses.fields(Options)]
    fields = ["id", "state", "text", "text_name", *options, "repeats", "note", "created_at", "reason"]
    data = {name: getattr(submission, name) for name in fields}
    data["files"] = [absolute(upload.get_absolute_url()) for upload in submission.uploads.defer("content")]
    data["runs"] = list(submission.runs.values_list("pk", flat=True))
    return data


def erase_submissions(*, user: User) -> None:
    """Published runs stay, but their project loses the person's name. So do the search index and the exports."""
    with catalog_lock():
        user.submissions.all().delete()
        if project := Project.objects.filter(pk=project_of(user).slug).first():
            forget_author(project.slug, project.name)
            Project.objects.filter(pk=project.pk).update(name="Former member (community)")
            Export.objects.all().delete()
        user.runs.update(submitter=None)
