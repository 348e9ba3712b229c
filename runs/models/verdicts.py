from django.db import models

from accounts.models import User
from backplane.shown_on import EVERY_PAGE
from kernelindex_kit.policy.evidence import Doubt, Outcome
from kernelindex_kit.policy.speedup import Speedup
from kernelindex_kit.policy.speedup_wording import speedup_in_words
from runs.models.runs import Run


class VerdictQuerySet(models.QuerySet["Verdict"]):
    def counting(self) -> VerdictQuerySet:
        return self.filter(trusted=True, overruled=False)


class Verdict(models.Model):
    """What a controlled rerun found. Levels are derived from these, and `runs.publishing.verdicts` writes them."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="verdicts")
    # The rerun's own run.
    measurement = models.ForeignKey(Run, models.PROTECT, null=True, blank=True, related_name="measured_for")
    outcome = models.CharField(max_length=20, choices=[(outcome.value, outcome.label) for outcome in Outcome])
    reason = models.TextField(blank=True)
    # The statistic that the run claims, from the rerun's samples.
    measured_ns = models.FloatField(null=True, blank=True)
    # By the judge's own clock, the kernel took no longer than this.
    bound_ns = models.FloatField(null=True, blank=True)
    # Over the reference that was timed beside it, with the ends of its 95% interval.
    speedup = models.FloatField(null=True, blank=True)
    speedup_low = models.FloatField(null=True, blank=True)
    speedup_high = models.FloatField(null=True, blank=True)
    # A `Doubt`: why the rerun's own run is neither ranked nor Verified.
    doubt = models.CharField(max_length=20, blank=True, default="")
    # The rerun was timed as the claim was, or the rules of its version do not ask.
    replayed = models.BooleanField(default=True)
    # Of the rules that decided it.
    version = models.PositiveSmallIntegerField()
    operator = models.CharField(max_length=200)
    key_id = models.CharField(max_length=100, db_index=True)
    decided_at = models.DateTimeField()
    # False once its key is revoked, or when it was imported under a key that this index does not trust.
    trusted = models.BooleanField(default=True)
    overruled = models.BooleanField(default=False)

    objects = VerdictQuerySet.as_manager()
    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return f"{self.get_outcome_display()}: {self.run}"

    @property
    def counts(self) -> bool:
        """For one verdict, what `counting` is for many."""
        return self.trusted and not self.overruled

    @property
    def speedup_with_interval(self) -> Speedup | None:
        if self.speedup is None or self.speedup_low is None or self.speedup_high is None:
            return None
        return Speedup(self.speedup, self.speedup_low, self.speedup_high)

    @property
    def speedup_in_words(self) -> str:
        speedup = self.speedup_with_interval
        return speedup_in_words(speedup, is_unconfirmed=self.doubt == Doubt.UNCONFIRMED) if speedup else ""

    def is_own_case_of(self, user: User) -> bool:
        return self.run.is_own_case_of(user)
