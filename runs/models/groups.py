"""Comparison groups, and all that is derived from their runs. Only `runs.publishing` writes it."""

from typing import Any

from django.db import models
from django.db.models import Q

from backplane.links import url_for
from backplane.shown_on import EVERY_PAGE, NO_CACHED_PAGE
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import NoticeKind
from runs.models.manifested import KeyField
from runs.models.notices import NoticesField
from runs.models.records import Environment, Operation, Project, Protocol, Source, Workload

LEVELS = [(level.value, level.label) for level in Level]
# These links are copied from rows that cannot be deleted, and checking each again would slow a bulk load.
_DERIVED: dict[str, Any] = {"db_constraint": False, "db_index": False}


class Gpu(models.Model):
    """A hardware class that has runs, as `kernelindex_kit.policy.hardware.card_of` names it. A CPU is one too."""

    slug = KeyField(max_length=200, primary_key=True)
    name = models.CharField(max_length=320)
    vendor = models.CharField(max_length=200)
    architecture = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return url_for("gpu", self.slug)


class Group(models.Model):
    """The runs that share a comparison key."""

    key = KeyField(max_length=71, primary_key=True)
    operation = models.ForeignKey(Operation, models.PROTECT, related_name="groups", db_index=False)
    workload = models.ForeignKey(Workload, models.PROTECT, related_name="groups")
    protocol = models.ForeignKey(Protocol, models.PROTECT, related_name="groups", db_index=False)
    environment = models.ForeignKey(Environment, models.PROTECT, related_name="groups", db_index=False)
    gpu = models.ForeignKey(Gpu, models.PROTECT, related_name="groups", db_index=False)
    # All three are empty for runs with no measurement.
    metric = models.CharField(max_length=200, blank=True)
    statistic = models.CharField(max_length=200, blank=True)
    unit = models.CharField(max_length=200, blank=True)

    # It has imported runs. A user's run then ranks in it only once it is Verified.
    source_native = models.BooleanField(default=False)
    run_count = models.PositiveIntegerField(default=0)
    # How many entries are ranked. Repeats of one kernel are one entry.
    size = models.PositiveIntegerField(default=0)
    # The earliest observed of the runs ranked first, and the run that led before it.
    best = models.ForeignKey("runs.Run", models.PROTECT, null=True, related_name="+", **_DERIVED)
    previous_best = models.ForeignKey("runs.Run", models.PROTECT, null=True, related_name="+", **_DERIVED)
    # When `best` set the record time. A group has one only if `best` ranks above another kernel.
    record_at = models.DateTimeField(null=True)
    # What tells it from the other groups of its operation, GPU and workload summary, where there are any.
    distinction = models.TextField(blank=True)
    # The licences of its ranked runs, one to a line.
    licenses = models.TextField(blank=True)

    shown_on = EVERY_PAGE

    class Meta:
        indexes = [
            models.Index(fields=["-record_at", "key"], condition=Q(record_at__isnull=False), name="group_won"),
            models.Index(
                fields=["gpu", "-record_at", "key"], condition=Q(record_at__isnull=False), name="group_won_on_gpu"
            ),
            models.Index(fields=["gpu", "-size", "key"]),
            models.Index(fields=["operation", "-size", "key"]),
        ]

    def __str__(self) -> str:
        return self.key

    def get_absolute_url(self) -> str:
        return group_url(self.operation.slug, self.key)

    @property
    def label(self) -> str:
        return group_label(self.workload.summary, self.distinction)


def group_url(operation_slug: str, key: str) -> str:
    # Not through `query`, which would quote the colon in the key.
    return f"{url_for('operation', operation_slug)}?cohort={key}"


def group_label(workload_summary: str, distinction: str) -> str:
    """With its operation and its GPU, this names one comparison group and no other."""
    return f"{workload_summary} · {distinction}" if distinction else workload_summary


class Standing(models.Model):
    """A run's rank, evidence level and notices. It is a narrow row, as one new run can move a whole group."""

    run = models.OneToOneField("runs.Run", models.PROTECT, primary_key=True, related_name="standing", **_DERIVED)
    group = models.ForeignKey(Group, models.PROTECT, related_name="standings", **_DERIVED)
    # Copied from the run's implementation, so that one index holds a project's runs in order.
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", **_DERIVED)
    rank = models.PositiveIntegerField(null=True)
    evidence = models.PositiveSmallIntegerField(choices=LEVELS)
    # Every page that shows the run must show these. Those that keep it from being ranked come first.
    notices = NoticesField()
    # It set a record time: it was the best of its group when it was observed.
    set_record = models.BooleanField(default=False)
    # The index holds its source code.
    holds_source = models.BooleanField(default=False)
    reproduced_at = models.DateTimeField(null=True)

    shown_on = EVERY_PAGE

    class Meta:
        indexes = [
            models.Index(fields=["group", "rank"]),
            models.Index(fields=["group", "-run"], condition=Q(rank=None), name="standing_unranked"),
            models.Index(fields=["project", "-run"], name="standing_of_project"),
            # For search's `trust:`. Few runs are more than Reported, so it costs a bulk load nothing.
            models.Index(fields=["evidence", "group"], condition=Q(evidence__gt=0), name="standing_evidenced"),
            models.Index(fields=["group"], condition=Q(set_record=True), name="standing_records"),
            models.Index(
                fields=["-reproduced_at"], condition=Q(evidence__gte=Level.VERIFIED.value), name="standing_verified"
            ),
        ]

    def __str__(self) -> str:
        return f"rank {self.rank}" if self.rank else "not ranked"

    @property
    def level(self) -> Level:
        return Level(self.evidence)

    def has(self, kind: NoticeKind) -> bool:
        return any(notice.kind == kind for notice in self.notices)


class Tally(models.Model):
    """How many runs there are, so that no page has to count them."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="tallies")
    gpu = models.ForeignKey(Gpu, models.PROTECT, related_name="tallies")
    evidence = models.PositiveSmallIntegerField(choices=LEVELS)
    runs = models.IntegerField(default=0)

    shown_on = EVERY_PAGE

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "gpu", "evidence"], name="tally_once")]

    def __str__(self) -> str:
        return f"{self.runs} runs"


class ChangedGroup(models.Model):
    """A group that has been derived again since its runs were last counted for the overview of reruns.

    That count reads every manifest, which would slow each publication. So a worker does it afterwards, from this list.
    """

    key = KeyField(max_length=71)

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return str(self.key)
