"""The search index. Only `runs.search` writes it, from facts that never change once published."""

from django.db import models

from backplane.shown_on import EVERY_PAGE
from runs.models.manifested import KeyField
from runs.models.records import Operation


class Listing(models.Model):
    """An operation's place in the bitmaps, and what a query needs to choose one of its groups."""

    number = models.PositiveIntegerField(primary_key=True)
    operation = models.OneToOneField(Operation, models.PROTECT, related_name="listing")
    # A `runs.search.outlines.OperationOutline`, as JSON.
    shelf = models.TextField()
    # How many of its runs have been read, and a time after which none of those was published.
    runs_read = models.PositiveIntegerField(default=0)
    read_up_to = models.DateTimeField(null=True)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return f"listing {self.number}"


class Term(models.Model):
    """The operations that some text leads to in one sense, such as a word of their name or the GPU they ran on."""

    text = KeyField(max_length=100)
    sense = KeyField(max_length=220)
    # A compressed bitmap, with a bit for each `Listing.number`.
    operations = models.BinaryField()

    shown_on = EVERY_PAGE

    class Meta:
        constraints = [models.UniqueConstraint(fields=["text", "sense"], name="term_once")]

    def __str__(self) -> str:
        return f"{self.text} ({self.sense})"


class Spelling(models.Model):
    """A word, under itself and under each form with one letter left out. A word and its typo share such a form."""

    form = KeyField(max_length=100, db_index=True)
    word = KeyField(max_length=100)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return f"{self.form} for {self.word}"
