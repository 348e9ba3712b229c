from django.db import models

from backplane.shown_on import EVERY_PAGE
from runs.models.runs import Run


class Dispute(models.Model):
    """What the public may know of the reports on a run that a moderator is investigating."""

    run = models.OneToOneField(Run, models.PROTECT, primary_key=True, related_name="dispute")
    since = models.DateTimeField()
    # The reports' categories, in words.
    topics = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.topics
