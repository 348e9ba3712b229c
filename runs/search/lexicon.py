"""The part of the search index that one query needs, read in as few queries as can be."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from backplane.prepared import rows_among
from runs.models import Term
from runs.search.bitmaps import union, unpacked
from runs.search.terms import MENTIONED
from runs.search.vocabulary import KNOWN_GPUS


def _terms(texts: list[str]) -> QuerySet[Term, Any]:
    return Term.objects.filter(text__in=texts).values_list("text", "sense", "operations")


class Lexicon:
    """For each text that has been loaded, the bitmap of its operations in each sense."""

    def __init__(self) -> None:
        self._senses: dict[str, dict[str, int]] = {}

    def load(self, texts: Iterable[str]) -> None:
        unread = set(texts) - self._senses.keys()
        self._senses |= {text: {} for text in unread}
        for text, sense, data in rows_among(_terms, unread):
            self._senses[text][sense] = unpacked(data)

    def senses(self, text: str) -> dict[str, int]:
        return self._senses.get(text, {})

    def under(self, text: str, *senses: str) -> int:
        """The operations that a text leads to in any of these senses."""
        found = self.senses(text)
        if not found:
            return 0
        return union(found[sense] for sense in senses if sense in found)

    def has_other_meaning(self, text: str) -> bool:
        """Whether it is more than the name of an implementation, or a word in some description."""
        senses = self.senses(text).keys() - {MENTIONED}
        return text in KNOWN_GPUS or any(not sense.startswith("implementation:") for sense in senses)

    def facet(self, kind: str, text: str) -> dict[str, int]:
        """The values of one kind that a text names, each with its operations."""
        found = self.senses(text).items()
        return {sense.partition(":")[2]: operations for sense, operations in found if sense.startswith(f"{kind}:")}
