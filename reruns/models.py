from dataclasses import replace
from datetime import timedelta
from uuid import uuid4, uuid7

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.models import User
from backplane.links import url_for
from backplane.shown_on import EVERY_PAGE, NO_CACHED_PAGE, CachedPages
from backplane.stamps import CATALOG
from runs.models import Gpu, Group, Run, Source, Verdict
from runs.models.runs import PAGES_OF_ITS_RUN

# A runner's heartbeat renews its lease, and keeps it online, for this long.
LEASE = timedelta(seconds=60)


class RunnerQuerySet(models.QuerySet["Runner"]):
    def trusted(self) -> RunnerQuerySet:
        return self.filter(registered_at__isnull=False, revoked_at=None)

    def serving(self, hardware: str) -> RunnerQuerySet:
        return self.trusted().filter(hardware=hardware, paused=False)

    def online(self) -> RunnerQuerySet:
        return self.trusted().filter(paused=False, standing_by=False, seen_at__gt=timezone.now() - LEASE)

    def idle(self) -> RunnerQuerySet:
        busy = Rerun.objects.filter(state=State.RUNNING).values("runner")
        return self.online().exclude(pk__in=busy)


class Runner(models.Model):
    """A machine with a signing key. One that is known only from an import is not registered, and counts for nothing."""

    name = models.CharField(max_length=100)
    operator = models.CharField(max_length=100, help_text="Who controls the machine. Replicated needs two operators.")
    # The operator's name with the capitals that an admin gave it. Only `operator` tells operators apart.
    operator_as_typed = models.CharField(max_length=100, blank=True)
    homepage = models.URLField(blank=True, help_text="The operator's, which their page links to.")
    public_key = models.CharField(max_length=64, unique=True)
    hardware = models.CharField(
        max_length=200, blank=True, help_text="Its hardware class. Leave it empty to trust another index's runner."
    )
    keep_busy = models.BooleanField(default=True, help_text="Give it unverified runs whenever it is idle.")
    paused = models.BooleanField(default=False)
    registered_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    seen_at = models.DateTimeField(null=True, blank=True)
    # When it last asked for a job over HTTP. Null for one that listens to the broker.
    polled_at = models.DateTimeField(null=True, blank=True)
    # Its owner is using the card, so it takes no job.
    standing_by = models.BooleanField(default=False)

    objects = RunnerQuerySet.as_manager()
    shown_on = CachedPages(CATALOG, except_columns=("seen_at", "polled_at", "standing_by", "paused", "keep_busy"))

    def __str__(self) -> str:
        return self.name

    @property
    def trusted(self) -> bool:
        return bool(self.registered_at and not self.revoked_at)

    @property
    def credit(self) -> str:
        """Its operator's name, as pages show it."""
        return self.operator_as_typed or self.operator

    @property
    def operator_url(self) -> str:
        """Empty for a runner that is known only from an import, whose operator could have any name."""
        return url_for("operator", self.operator) if self.registered_at else ""

    @property
    def status(self) -> str:
        if not self.trusted:
            return "revoked" if self.revoked_at else "not registered here"
        if self.paused:
            return "paused"
        if self.seen_at and self.seen_at > timezone.now() - LEASE:
            return "standing by" if self.standing_by else "online"
        return "offline"

    @property
    def is_online(self) -> bool:
        return self.status == "online"


class Invitation(models.Model):
    """Lets one machine register itself as a runner of the operator that an admin has named."""

    # Random, because it is the address of the invitation's page.
    id = models.UUIDField(primary_key=True, default=uuid4)
    # Of its secret, which only the link holds.
    digest = models.CharField(max_length=64, unique=True, editable=False)
    operator = models.CharField(max_length=100)
    homepage = models.URLField(blank=True)
    keep_busy = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, blank=True)
    # The machine that used it.
    runner = models.OneToOneField(Runner, models.PROTECT, null=True, blank=True, related_name="invitation")

    shown_on = NO_CACHED_PAGE

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(runner=None) | Q(revoked_at=None), name="not_both_used_and_revoked"),
        ]

    def __str__(self) -> str:
        return f"Invitation for {self.operator}"

    def get_absolute_url(self) -> str:
        return url_for("invitation", self.id)

    @property
    def status(self) -> str:
        if self.runner_id:
            return "used"
        if self.revoked_at:
            return "revoked"
        return "open" if self.expires_at > timezone.now() else "expired"


class State(models.TextChoices):
    REQUESTED = "requested"
    APPROVED = "approved"
    RUNNING = "running"
    FINISHED = "finished"
    DECLINED = "declined"
    CANCELLED = "cancelled"
    FAILED = "failed"


OPEN = (State.REQUESTED, State.APPROVED, State.RUNNING)
_HAS_LEASE = Q(runner__isnull=False, leased_until__isnull=False) & ~Q(nonce="")


class RerunQuerySet(models.QuerySet["Rerun"]):
    def open(self) -> RerunQuerySet:
        return self.filter(ended_at=None)

    def in_queue_order(self) -> RerunQuerySet:
        """What people asked for goes before what the index queued itself."""
        return self.order_by("-asked_for", "id")

    def with_claims(self) -> RerunQuerySet:
        """With what a list shows of each: its runner, its verdict, and its run's title and standing."""
        titles = ("run__group__operation", "run__group__gpu", "run__implementation", "run__standing")
        manifests = ("run__text", "run__group__operation__text", "run__implementation__text")
        return self.select_related("runner", "verdict", *titles).defer(*manifests)


class Rerun(models.Model):
    """One request to measure a run again. Its id is the job's."""

    id = models.UUIDField(primary_key=True, default=uuid7)
    run = models.ForeignKey(Run, models.PROTECT, related_name="reruns")
    hardware = models.ForeignKey(Gpu, models.PROTECT, related_name="+", db_index=False)
    state = models.CharField(max_length=20, choices=State, default=State.REQUESTED)
    # Why it was declined or cancelled, or why it failed. It is public.
    reason = models.TextField(blank=True)
    requesters = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="reruns", blank=True)
    # Someone has asked for it, even if they have since left. It then goes ahead of the automatic ones.
    asked_for = models.BooleanField(default=False)
    # The index queued it, so it stays when its last requester withdraws.
    automatic = models.BooleanField(default=False)
    # A moderator asked, so an operator who has judged the run lately may take it again.
    ordered = models.BooleanField(default=False)
    requested_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    runner = models.ForeignKey(Runner, models.PROTECT, null=True, blank=True, related_name="reruns")
    # Random for each lease, and signed with the result, so that a result belongs to one attempt.
    nonce = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(null=True, blank=True)
    lost_leases = models.PositiveSmallIntegerField(default=0)

    verdict = models.OneToOneField(Verdict, models.PROTECT, null=True, blank=True, related_name="rerun")
    # It found the run incorrect or far slower, or something else ran. Only such a verdict can be overruled.
    contestable = models.BooleanField(default=False)
    reviewed = models.BooleanField(default=False)

    objects = RerunQuerySet.as_manager()
    shown_on = replace(PAGES_OF_ITS_RUN, except_columns=("leased_until", "reviewed"))

    class Meta:
        indexes = [
            models.Index(fields=["state", "hardware", "-asked_for", "id"], name="rerun_waiting"),
            models.Index(fields=["-asked_for", "id"], condition=Q(ended_at=None), name="rerun_queue"),
            models.Index(fields=["id"], condition=Q(contestable=True, reviewed=False), name="rerun_to_review"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["run"], condition=Q(ended_at=None), name="one_open_rerun"),
            models.CheckConstraint(condition=Q(state__in=OPEN) ^ Q(ended_at__isnull=False), name="open_or_ended"),
            models.CheckConstraint(
                condition=Q(state=State.FINISHED) ^ Q(verdict__isnull=True), name="finished_with_verdict"
            ),
            models.CheckConstraint(
                condition=~Q(state=State.RUNNING) | _HAS_LEASE,
                name="running_under_lease",
            ),
        ]

    def __str__(self) -> str:
        return f"Rerun of {self.run}"

    def get_absolute_url(self) -> str:
        return url_for("rerun", self.id)

    def is_own_case_of(self, user: User) -> bool:
        return self.run.is_own_case_of(user)

    @property
    def is_open(self) -> bool:
        return self.ended_at is None

    @property
    def is_imported(self) -> bool:
        """It took place on another index."""
        return not (self.asked_for or self.automatic)


class SignedResult(models.Model):
    """What the runner sent, as canonical JSON. A trigger refuses to change it."""

    rerun = models.OneToOneField(Rerun, models.PROTECT, primary_key=True, related_name="result")
    text = models.TextField(editable=False)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return str(self.pk)


class Coverage(models.Model):
    """How many of a source's runs on a card have just these obstacles to a rerun. `reruns.coverage` writes it."""

    source = models.ForeignKey(Source, models.PROTECT, related_name="+", db_index=False)
    # Not a foreign key, since a change to the rules can remove a card before its runs are counted again.
    gpu = models.CharField(max_length=200)
    # Their kinds in order, separated by spaces. Empty for runs that can be rerun.
    obstacles = models.CharField(max_length=200, blank=True)
    runs = models.IntegerField(default=0)

    shown_on = NO_CACHED_PAGE

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "gpu", "obstacles"], name="coverage_once")]

    def __str__(self) -> str:
        return f"{self.runs} runs"


class GroupCoverage(models.Model):
    """What one comparison group adds to a `Coverage`, so that it can be taken off again when the group changes."""

    group = models.ForeignKey(Group, models.PROTECT, related_name="+", db_constraint=False)
    source = models.CharField(max_length=100)
    gpu = models.CharField(max_length=200)
    obstacles = models.CharField(max_length=200, blank=True)
    runs = models.IntegerField()

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return f"{self.runs} runs"


class UncheckedRecord(models.Model):
    """A run that holds a record time, has no conclusive verdict, and lacks nothing but its code to be rerun."""

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="+", db_constraint=False)
    group = models.ForeignKey(Group, models.PROTECT, related_name="+", db_constraint=False)
    source = models.CharField(max_length=100)
    gpu = models.CharField(max_length=200)
    lacks_code = models.BooleanField()
    # A notice on its page doubts its number.
    doubted = models.BooleanField()
    # The time of the next kernel in its group, over its own.
    lead = models.FloatField()
    # How many kernels rank below it.
    beaten = models.PositiveIntegerField()
    weight = models.FloatField()

    shown_on = NO_CACHED_PAGE

    class Meta:
        ordering = ["-doubted", "-weight", "run_id"]
        indexes = [
            models.Index(fields=["-doubted", "-weight", "run"], name="unchecked_first"),
            models.Index(fields=["source", "gpu", "-doubted", "-weight", "run"], name="unchecked_first_on_gpu"),
        ]

    def __str__(self) -> str:
        return str(self.run_id)
