from django.db import models

from backplane.shown_on import NO_CACHED_PAGE


class Rules(models.Model):
    """Its one row names the rules that ranks, counts, titles and the search index were last derived under."""

    version = models.CharField(max_length=64, primary_key=True)

    shown_on = NO_CACHED_PAGE

    class Meta:
        verbose_name_plural = "rules"

    def __str__(self) -> str:
        return self.version
