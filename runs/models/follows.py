from django.conf import settings
from django.db import models
from django.db.models import Q

from backplane.shown_on import NO_CACHED_PAGE
from runs.models.records import Operation
from runs.models.runs import Run


class Follow(models.Model):
    """A wish for mail about one run, or about all the runs of one operation."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="follows")
    run = models.ForeignKey(Run, models.CASCADE, null=True, blank=True, related_name="follows", db_index=False)
    operation = models.ForeignKey(
        Operation, models.CASCADE, null=True, blank=True, related_name="follows", db_index=False
    )

    shown_on = NO_CACHED_PAGE

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "user"], name="follow_run_once"),
            models.UniqueConstraint(fields=["operation", "user"], name="follow_operation_once"),
            models.CheckConstraint(condition=Q(run__isnull=True) ^ Q(operation__isnull=True), name="follow_one_thing"),
        ]

    def __str__(self) -> str:
        return str(self.run or self.operation)
