from django.db import models

from backplane.shown_on import NO_CACHED_PAGE


class Stamp(models.Model):
    """A value that changes, in the same transaction, whenever anything in its scope does."""

    scope = models.CharField(max_length=100, primary_key=True)
    value = models.BigIntegerField()

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return self.scope
