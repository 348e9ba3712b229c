from datetime import timedelta

from django.db import models
from django.utils import timezone

from backplane.links import url_for
from backplane.shown_on import NO_CACHED_PAGE


class Export(models.Model):
    """An export that can be downloaded. It is kept in the database, which is all that web hosts share."""

    made_at = models.DateTimeField()
    sha256 = models.CharField(max_length=64)
    size = models.PositiveBigIntegerField()
    runs = models.PositiveIntegerField()
    # The catalog's stamp, and the number of decisions on artifacts, in the snapshot that it was made from.
    stamp = models.BigIntegerField()
    takedowns = models.PositiveIntegerField()

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return f"catalog-{self.made_at:%Y-%m-%d}-{self.sha256[:8]}.jsonl.zst"

    def get_absolute_url(self) -> str:
        return url_for("export_file", str(self))


class ExportPart(models.Model):
    """Parts follow one another in the order of their ids."""

    export = models.ForeignKey(Export, models.CASCADE, related_name="parts")
    content = models.BinaryField()

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return f"Part {self.pk}"


class Chore(models.Model):
    """A scheduled job. Its row keeps two workers from doing it at once."""

    name = models.CharField(max_length=500, primary_key=True)
    due_at = models.DateTimeField(default=timezone.now)

    shown_on = NO_CACHED_PAGE

    def __str__(self) -> str:
        return self.name

    @classmethod
    def claim(cls, name: str, lease: timedelta) -> bool:
        """If the worker dies, the job is due again when the lease ends."""
        cls.objects.get_or_create(name=name)
        now = timezone.now()
        return bool(cls.objects.filter(name=name, due_at__lte=now).update(due_at=now + lease))

    @classmethod
    def postpone(cls, name: str, pause: timedelta) -> None:
        cls.objects.filter(name=name).update(due_at=timezone.now() + pause)
