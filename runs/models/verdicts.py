from django.db import models

from accounts.models import User
from backplane.shown_on import EVERY_PAGE
from kernelindex_kit.policy.evidence import Outcome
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

    def is_own_case_of(self, user: User) -> bool:
        return self.run.is_own_case_of(user)
