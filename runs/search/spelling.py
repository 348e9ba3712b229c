"""Guessing the word that was meant: one with a typo, one not finished, or two run together."""

from collections.abc import Collection
from difflib import SequenceMatcher
from typing import Any

from django.db.models import F, QuerySet

from backplane.bulk import batches, insert
from backplane.prepared import prepared, rows_among
from runs.models import Spelling, Term
from runs.search.vocabulary import SPELLINGS
from runs.search.words import LONGEST_WORD, term_of, whole_term

_SHORTEST_TYPO = 4

_starting = prepared(
    lambda start, end: (
        Spelling.objects.filter(form__gte=start, form__lt=end, word=F("form"))
        .order_by("form")
        .values_list("word", flat=True)[:30]
    )
)


def _spellings(forms: list[str]) -> QuerySet[Spelling, Any]:
    return Spelling.objects.filter(form__in=forms).values_list("form", "word")


def forms_of(word: str) -> set[str]:
    return {word} | {word[:at] + word[at + 1 :] for at in range(len(word))}


def learn(words: Collection[str]) -> None:
    for some in batches(words, 2000):
        held = Spelling.objects.filter(form__among=some, word=F("form")).values_list("word", flat=True)
        insert(Spelling, ({"form": form, "word": word} for word in set(some) - set(held) for form in forms_of(word)))


def forget_unused(words: Collection[str]) -> None:
    """Remove those of `words` that lead to no operation, and are not in the vocabulary."""
    terms = {word: whole_term(word) for word in set(words) - SPELLINGS}
    used = set(Term.objects.filter(text__among=set(terms.values())).values_list("text", flat=True))
    unused = [word for word, term in terms.items() if term not in used]
    forms = {form for word in unused for form in forms_of(word)}
    Spelling.objects.filter(form__among=forms, word__among=unused).delete()


def guesses(typed: Collection[str], *, unfinished: str = "") -> dict[str, list[list[tuple[str, ...]]]]:
    """For each word, its possible readings in tiers, the likeliest first. Not every reading is in the index."""
    words = [word for word in typed if len(word) <= 2 * LONGEST_WORD]
    forms = {word: forms_of(word) | forms_of(term_of([word])) for word in words if len(word) >= _SHORTEST_TYPO}
    near = rows_among(_spellings, set().union(*forms.values()))
    readings: dict[str, list[list[tuple[str, ...]]]] = {}
    for word in words:
        typos = {other for form, other in near if form in forms.get(word, ())}
        likeness = {other: SequenceMatcher(None, word, other).ratio() for other in typos}
        # Swapped letters are a likelier slip than the ratio makes them.
        likeness |= {other: 1 for other in typos if sorted(other) == sorted(word)}
        best = max([0.75, *likeness.values()])
        completions = _starting(word, f"{word}\U0010ffff") if word in forms or word == unfinished else []
        readings[word] = [
            [(other,) for other in completions],
            [(other,) for other in sorted(typos) if likeness[other] >= best],
            [(word[:at], word[at:]) for at in range(3, len(word) - 2)],
        ]
    return readings
