import secrets
from dataclasses import replace

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from backplane.links import url_for
from backplane.shown_on import NO_CACHED_PAGE
from runs.models import Run
from runs.models.runs import PAGES_OF_ITS_RUN

LONGEST_TEXT = 5000


class NoteType(models.TextChoices):
    REPRODUCED = "reproduced", "Reproduced"
    COULD_NOT_REPRODUCE = "could_not_reproduce", "Could not reproduce"
    ENVIRONMENT_NOTE = "environment_note", "Environment note"
    REGRESSION_OBSERVED = "regression_observed", "Regression observed"


class Mismatch(models.TextChoices):
    """Why a measurement does not bear the run's claim out."""

    CARD = "card", "not the same card"
    TIME = "time", "outside the tolerance"
    UNTIMED = "none", "no time to compare"


VISIBLE = Q(withdrawn_at=None, hidden_at=None, author__suspended_at=None)


class NoteQuerySet(models.QuerySet["Note"]):
    def visible(self) -> NoteQuerySet:
        return self.filter(VISIBLE)


class Note(models.Model):
    """An attestation, or a reply to one. A reply has a parent and no type."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="notes", db_index=False)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="notes")
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="replies")
    type = models.CharField(max_length=20, choices=NoteType, blank=True)
    body = models.TextField()
    measured_ns = models.PositiveBigIntegerField(null=True, blank=True)
    gpu = models.CharField("GPU", max_length=320, blank=True)
    evidence_url = models.CharField("evidence link", max_length=2000, blank=True)
    samples_ns = models.JSONField(default=list, blank=True)
    environment = models.JSONField(default=dict, blank=True)

    # Derived on each write, so that a page has little left to compute.
    html = models.TextField(editable=False)
    mismatch = models.CharField(max_length=4, choices=Mismatch, blank=True, editable=False)
    # The count, minimum, median and maximum of the samples.
    spread = models.JSONField(default=dict, editable=False)

    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True, blank=True)
    withdrawn_at = models.DateTimeField(null=True, blank=True)
    hidden_at = models.DateTimeField(null=True, blank=True)
    # Set while a flag waits for a moderator.
    flagged_at = models.DateTimeField(null=True, blank=True)

    objects = NoteQuerySet.as_manager()
    shown_on = replace(PAGES_OF_ITS_RUN, except_columns=("flagged_at",))

    class Meta:
        indexes = [
            models.Index(fields=["run", "-id"]),
            models.Index(fields=["flagged_at"], condition=Q(flagged_at__isnull=False), name="note_flagged"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(parent=None, type__in=NoteType.values) | Q(parent__isnull=False, type=""),
                name="attestation_or_reply",
            )
        ]

    def __str__(self) -> str:
        return f"{self.label} by {self.author}"

    def get_absolute_url(self) -> str:
        return url_for("note", self.pk)

    def is_own_case_of(self, user: User) -> bool:
        return user.pk in (self.author_id, self.run.submitter_id)

    @property
    def label(self) -> str:
        return NoteType(self.type).label if self.type else "Reply"

    @property
    def is_visible(self) -> bool:
        return not (self.withdrawn_at or self.hidden_at or self.author.suspended_at)

    @property
    def agrees(self) -> bool:
        return self.type == NoteType.REPRODUCED and not self.mismatch


class Flag(models.Model):
    """One reader's request that a moderator look at a note."""

    note = models.ForeignKey(Note, models.CASCADE, related_name="flags", db_index=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="flags")
    reason = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    shown_on = NO_CACHED_PAGE

    class Meta:
        constraints = [models.UniqueConstraint(fields=["note", "user"], name="flag_once")]

    def __str__(self) -> str:
        return self.reason


class Category(models.TextChoices):
    INCORRECT_RESULT = "incorrect_result", "Incorrect result"
    WRONG_ATTRIBUTION = "wrong_attribution", "Wrong attribution"
    LICENSE = "license", "Licence"
    COMPARABILITY = "comparability", "Comparability"
    OTHER = "other", "Other"


class ReportState(models.TextChoices):
    OPEN = "open", "Waiting for a moderator"
    INVESTIGATING = "investigating", "Under investigation"
    RESOLVED = "resolved", "Resolved"
    RETRACTED = "retracted", "Run retracted"
    DISMISSED = "dismissed", "Dismissed"
    DUPLICATE = "duplicate", "Duplicate"


UNSETTLED = [ReportState.OPEN.value, ReportState.INVESTIGATING.value]


def new_reference() -> str:
    """A report's number. It is random, so it says nothing of other reports, and has no look-alike characters."""
    return "R-" + "".join(secrets.choice("23456789ABCDEFGHJKMNPQRSTVWXYZ") for _ in range(10))


class Report(models.Model):
    """An issue with a run. Only its reporter and moderators ever see it."""

    reference = models.CharField(max_length=12, unique=True, default=new_reference, editable=False)
    run = models.ForeignKey(Run, models.PROTECT, related_name="reports", db_index=False)
    reporter = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="reports")
    category = models.CharField(max_length=20, choices=Category)
    body = models.TextField()
    evidence_url = models.CharField("evidence link", max_length=2000, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    state = models.CharField(max_length=20, choices=ReportState, default=ReportState.OPEN)
    # The moderator's reason for the present state.
    outcome = models.TextField(blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    # The earlier report that a duplicate was joined to.
    original = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="duplicates")

    shown_on = NO_CACHED_PAGE

    class Meta:
        indexes = [
            models.Index(fields=["run", "state"]),
            models.Index(fields=["id"], condition=Q(state__in=UNSETTLED), name="report_unsettled"),
        ]
        constraints = [
            models.CheckConstraint(condition=Q(category__in=Category.values), name="report_category"),
            models.CheckConstraint(condition=Q(state__in=ReportState.values), name="report_state"),
            models.CheckConstraint(
                condition=Q(state=ReportState.DUPLICATE.value) ^ Q(original=None), name="duplicate_has_original"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.reference}: {self.get_category_display()} in {self.run}"

    def get_absolute_url(self) -> str:
        return url_for("report_status", self.reference)

    def is_own_case_of(self, user: User) -> bool:
        return user.pk in (self.reporter_id, self.run.submitter_id)

    @property
    def is_unsettled(self) -> bool:
        return self.state in UNSETTLED
