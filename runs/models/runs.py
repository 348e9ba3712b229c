from functools import cached_property
from uuid import UUID

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from backplane.links import absolute, url_for
from backplane.shown_on import EVERY_PAGE, CachedPages
from kernelindex_kit.policy.evidence import is_stale
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.sources import RERUNS
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.manifest import Manifest
from runs.models.groups import Group
from runs.models.manifested import KeyField, Manifested
from runs.models.records import Implementation, Source

# For a model with a `run`. A view that reads such a model calls `depends_on(request, run.scope)` first.
PAGES_OF_ITS_RUN = CachedPages("run", key="run_id")

RELATED = (
    "standing",
    "source",
    "implementation__project",
    "group__operation",
    "group__workload",
    "group__protocol",
    "group__environment",
    "group__gpu",
)


class RunQuerySet(models.QuerySet["Run"]):
    def whole(self) -> RunQuerySet:
        """With all that a run refers to, in the same query."""
        return self.select_related(*RELATED)

    def ranked(self) -> RunQuerySet:
        """In rank order. Evidence only orders the rows inside a tie."""
        with_rank = self.filter(standing__rank__isnull=False)
        return with_rank.order_by("standing__rank", "-standing__evidence", "observed_at", "pk")

    def current(self) -> RunQuerySet:
        """Neither retracted nor superseded. A successor that has been retracted supersedes nothing."""
        not_superseded = Q(superseded_by=None) | Q(superseded_by__retracted_at__isnull=False)
        return self.filter(not_superseded, retracted_at=None)

    def in_group(self, key: str) -> RunQuerySet:
        return self.filter(standing__group=key)


class Run(Manifested):
    manifest: Manifest[BenchmarkRun]
    id = models.UUIDField(primary_key=True)
    digest = KeyField(max_length=71, unique=True)
    group = models.ForeignKey(Group, models.PROTECT, related_name="runs")
    implementation = models.ForeignKey(Implementation, models.PROTECT, related_name="runs")
    source = models.ForeignKey(Source, models.PROTECT, related_name="runs", db_index=False)
    status = models.CharField(max_length=30)
    observed_at = models.DateTimeField()
    published_at = models.DateTimeField()
    # The primary measurement, in the group's unit, with its 95% interval.
    value = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    samples = models.PositiveBigIntegerField(null=True)
    samples_digest = KeyField(max_length=71, blank=True)
    logs_digest = KeyField(max_length=71, blank=True)

    # Only these can change after publication.
    submitter = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="runs", db_index=False
    )
    caveat = models.TextField(blank=True)
    retracted_at = models.DateTimeField(null=True, blank=True)
    retraction_reason = models.TextField(blank=True)
    # A moderator has reversed a retraction, so an import does not repeat it.
    reinstated = models.BooleanField(default=False)
    superseded_by = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="supersedes", db_index=False
    )

    objects = RunQuerySet.as_manager()
    shown_on = EVERY_PAGE

    class Meta:
        indexes = [
            models.Index(fields=["source", "-id"]),
            models.Index(fields=["samples_digest"], condition=~Q(samples_digest=""), name="run_samples"),
            models.Index(fields=["logs_digest"], condition=~Q(logs_digest=""), name="run_logs"),
            models.Index(fields=["submitter"], condition=Q(submitter__isnull=False), name="run_submitter"),
            models.Index(fields=["superseded_by"], condition=Q(superseded_by__isnull=False), name="run_superseded"),
        ]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return url_for("run", self.id)

    def is_own_case_of(self, user: User) -> bool:
        """Whether a moderator who decided on it would be judging their own run."""
        return self.submitter_id == user.pk

    @property
    def permalink(self) -> str:
        return absolute(self.get_absolute_url())

    @cached_property
    def title(self) -> str:
        return f"{self.group.operation.title}: {self.implementation.title} on {self.group.gpu.name}"

    @property
    def figure(self) -> str:
        return figure(self.value, self.group.unit)

    @property
    def status_label(self) -> str:
        return self.status.replace("_", " ")

    @property
    def is_rerun(self) -> bool:
        """It is a controlled rerun's own measurement."""
        return bool(self.source_id == RERUNS)

    @property
    def is_stale(self) -> bool:
        last_measured_at = self.observed_at
        if self.standing.reproduced_at:
            last_measured_at = max(last_measured_at, self.standing.reproduced_at)
        return is_stale(last_measured_at, timezone.now())

    @property
    def scope(self) -> str:
        return run_scope(self.id)


def run_scope(run_id: UUID) -> str:
    """What is said and asked about one run, which has a lock and a stamp of its own: notes, reports and reruns."""
    return f"{PAGES_OF_ITS_RUN.scope}:{run_id}"


class RunAlias(models.Model):
    """Another id or digest under which a run has been published."""

    key = KeyField(max_length=71, primary_key=True)
    run = models.ForeignKey(Run, models.PROTECT, related_name="aliases")

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return str(self.key)
