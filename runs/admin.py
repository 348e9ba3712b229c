"""Runs, artifacts and sources in the admin site. Each list follows an index, so its size does not matter."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from accounts.decisions import record_decision
from accounts.models import User
from accounts.moderation import Choice, DecisionAdmin, by_keyword
from backplane.refusal import Refusal
from runs.lookup import digests_starting, find_run
from runs.models import Artifact, Run, Source
from runs.publishing.corrections import reinstate_run, restore_artifact, retract_run, take_down_artifact
from runs.publishing.lock import catalog_lock
from runs.publishing.source_trust import trust_source
from runs.publishing.supersessions import lift_supersession
from runs.templatetags.figures import standing

RETRACTION = (
    "The run keeps its page and loses its rank, and reports on its number are settled."
    " The reason is public: the page and every citation state it."
)
# What a run's title and figure need.
TITLED = ("implementation", "group__operation", "group__gpu")
_RUN_COLUMNS = ("title", "result", "notices", "source", "published_at")


def link_to_run(run: Run) -> str:
    return render_to_string("runs/admin_link.html", {"run": run})


def _lift_supersession(run: Run, actor: User, reason: str) -> None:
    with catalog_lock():
        record_decision(actor=actor, action="lift supersession", target=run, reason=reason, as_owner=True)
        lift_supersession(run=run)


@admin.register(Run)
class RunAdmin(DecisionAdmin[Run]):
    confirm_template = "runs/admin_confirm.html"
    list_display = _RUN_COLUMNS
    list_filter = ["source"]
    fields = [*_RUN_COLUMNS, "id", "digest", "rank", "evidence", "submitter", "retraction_reason"]
    ordering = ["-id"]
    sortable_by = []
    search_fields = ["id"]
    search_help_text = "A run’s id, digest or address."
    choices = [
        Choice(
            slug="retract",
            label="Retract",
            consequence=RETRACTION,
            apply=by_keyword(retract_run, "run"),
            applies_to=lambda run: not run.retracted_at,
        ),
        Choice(
            slug="reinstate",
            label="Reinstate",
            consequence=(
                "The retraction leaves its page and citations,"
                " and the run is ranked again if nothing else keeps it out."
            ),
            apply=by_keyword(reinstate_run, "run"),
            applies_to=lambda run: run.retracted_at,
        ),
        Choice(
            slug="lift-supersession",
            label="Lift the supersession",
            consequence="No newer run replaces this one any more, so it is ranked again if nothing else keeps it out.",
            apply=_lift_supersession,
            applies_to=lambda run: run.superseded_by_id,
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Run]:
        return Run.objects.select_related("source", "standing", *TITLED)

    def get_search_results(self, request: HttpRequest, runs: QuerySet[Run], term: str) -> tuple[QuerySet[Run], bool]:
        if term:
            found = find_run(_end_of_address(term))
            runs = runs.filter(pk=found.pk) if found else runs.none()
        return runs, False

    def result(self, run: Run) -> str:
        return run.figure

    @admin.display(description="standing")
    def notices(self, run: Run) -> str:
        return standing(run.standing.notices)

    def rank(self, run: Run) -> int | None:
        return run.standing.rank

    def evidence(self, run: Run) -> str:
        return run.standing.level.label


def _restore(artifact: Artifact, actor: User, reason: str, file: UploadedFile[bytes]) -> None:
    if file.size != artifact.size:
        raise Refusal(f"That file has {file.size:,} bytes, and the artifact had {artifact.size:,}.", status=400)
    text = file.read().decode(errors="replace")
    restore_artifact(artifact=artifact, text=text, actor=actor, reason=reason)


@admin.register(Artifact)
class ArtifactAdmin(DecisionAdmin[Artifact]):
    list_display = ("digest", "file_name", "media_type", "size", "removed_at")
    fields = (*list_display, "origin_url", "license", "notice", "supplied_by")
    ordering = ["digest"]
    sortable_by = []
    search_fields = ["digest"]
    search_help_text = "An artifact’s address, its digest, or the start of that."
    choices = [
        Choice(
            slug="take-down",
            label="Take down",
            consequence=(
                "Its body is deleted and its digest kept, so no import brings it back. Runs that rest on it may lose"
                " their evidence level. A whole solution that holds a copy of it goes too."
                " Only the very same file can reverse this."
            ),
            apply=by_keyword(take_down_artifact, "artifact"),
            applies_to=lambda artifact: not artifact.removed_at,
        ),
        Choice(
            slug="restore",
            label="Restore",
            consequence=(
                "The index kept no copy. Give it the file again, and it is served as before if its digest matches."
            ),
            apply=_restore,
            applies_to=lambda artifact: artifact.removed_at,
            fields={"file": forms.FileField(allow_empty_file=True)},
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Artifact]:
        return Artifact.objects.defer("text")

    def get_search_results(self, request: HttpRequest, artifacts: Any, term: str) -> tuple[QuerySet[Artifact], bool]:
        digits = _end_of_address(term).lower().removeprefix("sha256:")
        return artifacts.filter(digest__range=digests_starting(digits)), False


@admin.register(Source)
class SourceAdmin(DecisionAdmin[Source]):
    list_display = fields = ("slug", "name", "trusted")
    ordering = ["slug"]
    choices = [
        Choice(
            slug="trust",
            label="Trust",
            consequence="Runners will take this source’s code without a moderator reading it first.",
            apply=by_keyword(trust_source, "source", trusted=True),
            applies_to=lambda source: not source.trusted,
        ),
        Choice(
            slug="distrust",
            label="Stop trusting",
            consequence="New requests to rerun this source’s code will wait for a moderator.",
            apply=by_keyword(trust_source, "source", trusted=False),
            applies_to=lambda source: source.trusted,
        ),
    ]

    def name(self, source: Source) -> str:
        return source.terms.name


def _end_of_address(address: str) -> str:
    """The id or digest in a pasted link. One that stands alone is left as it is."""
    without_fragment, _, _ = address.partition("#")
    _, _, last_segment = without_fragment.strip().rpartition("/")
    return last_segment
