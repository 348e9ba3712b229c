"""Guessing the word that was meant: one with a typo, one not finished, or two run together."""

from collections.abc import Collection
from difflib import SequenceMatcher
from itertools import batched
from typing import Any

from django.db.models import F, QuerySet

from backplane.bulk import insert
from backplane.prepared import prepared, rows_among
from runs.models import Spelling, Term
from runs.search.vocabulary import SPELLINGS
from runs.search.words import LONGEST_WORD, term_of, whole_term

_SHORTEST_TYPO = 4
_LEAST_LIKENESS = 0.75
_SHORTEST_PIECE = 3
_WORDS_AT_ONCE = 2000
_LAST_CHARACTER = "\U0010ffff"

# The word, or the two words, that may have been meant.
type Guess = tuple[str, ...]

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
    """The word itself, and each form of it with one letter left out."""
    return {word} | {word[:at] + word[at + 1 :] for at in range(len(word))}


def learn(words: Collection[str]) -> None:
    for some in batched(words, _WORDS_AT_ONCE, strict=False):
        held = Spelling.objects.filter(form__among=some, word=F("form")).values_list("word", flat=True)
        rows = []
        for word in set(some) - set(held):
            rows += [{"form": form, "word": word} for form in forms_of(word)]
        insert(Spelling, rows)


def forget_unused(words: Collection[str]) -> None:
    """Remove those of `words` that lead to no operation, and are not in the vocabulary."""
    terms = {word: whole_term(word) for word in set(words) - SPELLINGS}
    used = set(Term.objects.filter(text__among=set(terms.values())).values_list("text", flat=True))
    unused = [word for word, term in terms.items() if term not in used]
    forms = {form for word in unused for form in forms_of(word)}
    Spelling.objects.filter(form__among=forms, word__among=unused).delete()


def guesses(typed: Collection[str], *, unfinished: str = "") -> dict[str, list[list[Guess]]]:
    """For each word, three tiers of guesses: completions, typos, and splits. Not every guess is in the index."""
    words = [word for word in typed if len(word) <= 2 * LONGEST_WORD]
    forms = {word: forms_of(word) | forms_of(term_of([word])) for word in words if len(word) >= _SHORTEST_TYPO}
    known_forms = rows_among(_spellings, set().union(*forms.values()))
    tiers: dict[str, list[list[Guess]]] = {}
    for word in words:
        completions = []
        if len(word) >= _SHORTEST_TYPO or word == unfinished:
            completions = _starting(word, word + _LAST_CHARACTER)
        similar = {known for form, known in known_forms if form in forms.get(word, ())}
        split_points = range(_SHORTEST_PIECE, len(word) - _SHORTEST_PIECE + 1)
        tiers[word] = [
            [(completion,) for completion in completions],
            [(known,) for known in _most_alike(word, similar)],
            [(word[:at], word[at:]) for at in split_points],
        ]
    return tiers


def _most_alike(word: str, candidates: set[str]) -> list[str]:
    likeness = {candidate: _likeness(word, candidate) for candidate in candidates}
    best = max([_LEAST_LIKENESS, *likeness.values()])
    return sorted(candidate for candidate in candidates if likeness[candidate] >= best)


def _likeness(word: str, other: str) -> float:
    # Swapped letters are a likelier slip than the ratio makes them.
    if sorted(word) == sorted(other):
        return 1
    return SequenceMatcher(None, word, other).ratio()
