from uuid import uuid4

from django.conf import settings
from django.core.validators import MaxLengthValidator
from django.db import models
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils import timezone

from accounts.models import User
from backplane.links import url_for
from backplane.shown_on import NO_CACHED_PAGE, CachedPages
from backplane.stamps import CATALOG
from kernelindex_kit.importers.reading import PRECISIONS, TIMERS, Options
from runs.models import Run


class State(models.TextChoices):
    DRAFT = "draft", "Draft"
    WAITING = "waiting", "Waiting for review"
    WITHDRAWN = "withdrawn", "Withdrawn"
    DECLINED = "declined", "Declined"
    APPROVED = "approved", "Published"
    REVOKED = "revoked", "Approval revoked"


_TONES = {State.WAITING: "caution", State.APPROVED: "good", State.DECLINED: "bad", State.REVOKED: "bad"}


class Repeats(models.TextChoices):
    """The submitter's answer, when a table mostly repeats runs that they have published."""

    CORRECTS = "corrects", "A new version: publish only its changed and added rows, and supersede the changed runs"
    SEPARATE = "separate", "Other measurements: publish it whole, and leave the earlier runs as they are"


class Submission(models.Model):
    """Result files on their way into the catalog. Only their owner and moderators see them."""

    # Random, because knowing the id is all that ties a draft to someone who has yet to sign in.
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, null=True, blank=True, related_name="submissions"
    )
    state = models.CharField(max_length=20, choices=State.choices, default=State.DRAFT)
    text = models.TextField("pasted text", blank=True)
    text_name = models.CharField("name of the pasted file", max_length=50, blank=True)
    gpu = models.CharField("GPU", max_length=100, blank=True)
    unit = models.CharField(max_length=50, blank=True)
    level = models.PositiveSmallIntegerField("KernelBench level", null=True, blank=True)
    precision = models.CharField(
        "KernelBench precision", max_length=10, blank=True, choices=[(name, name) for name in PRECISIONS]
    )
    timer = models.CharField(max_length=20, blank=True, choices=TIMERS)
    date = models.DateField("date measured", null=True, blank=True)
    # What the submitter says a table's columns hold, by their titles.
    columns = models.JSONField(default=dict, blank=True)
    repeats = models.CharField(max_length=10, blank=True, choices=Repeats.choices)
    note = models.TextField("note to the moderator", blank=True, validators=[MaxLengthValidator(2000)])
    supersedes = models.ForeignKey(Run, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    # Its last `submissions.preview.Preview`, and how many runs it adds: none while it has problems.
    preview = models.JSONField(null=True, blank=True, editable=False)
    run_count = models.PositiveIntegerField(default=0)
    # The digest of its files and options, to tell whether it has changed since its preview, or has been sent before.
    digest = models.CharField(max_length=71, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    reason = models.TextField("moderator's reason", blank=True)
    # Its submitter, who must then be an admin, made the last decision on it.
    own_case = models.BooleanField(default=False)
    runs = models.ManyToManyField(Run, related_name="submissions", blank=True, editable=False)

    # A run's page says when an admin approved their own submission.
    shown_on = CachedPages(CATALOG, only_if={"state": [State.APPROVED, State.REVOKED]}, with_links=("runs",))

    class Meta:
        indexes = [models.Index(fields=["state", "sent_at"])]
        constraints = [
            models.CheckConstraint(condition=Q(state="draft") | Q(user__isnull=False), name="submission_has_owner"),
            models.UniqueConstraint(fields=["user", "digest"], condition=Q(state="waiting"), name="submission_once"),
        ]

    def __str__(self) -> str:
        return f"Submission {self.id.hex[:8]} ({self.run_count:,} run{pluralize(self.run_count)})"

    def get_absolute_url(self) -> str:
        return url_for("submission", self.id)

    @property
    def options(self) -> Options:
        return Options(self.gpu, self.unit, self.level, self.date, self.precision, self.timer, self.columns)

    @property
    def tone(self) -> str:
        return _TONES.get(State(self.state), "")

    @property
    def is_published(self) -> bool:
        return self.state in (State.APPROVED, State.REVOKED)

    @property
    def is_stored(self) -> bool:
        return not self._state.adding

    @property
    def is_ready(self) -> bool:
        """It has been previewed, and can be sent."""
        return self.state == State.DRAFT and self.run_count > 0

    def is_own_case_of(self, user: User) -> bool:
        return self.user_id == user.pk

    def files(self) -> dict[str, bytes]:
        return {name: bytes(content) for name, content in self.uploads.values_list("name", "content")}


class Upload(models.Model):
    """One file of a submission. It is kept in the database, which is all that web hosts share."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="uploads", db_index=False)
    name = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    content = models.BinaryField()

    shown_on = NO_CACHED_PAGE

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "name"], name="upload_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return url_for("uploaded_file", self.submission_id, self.pk)
