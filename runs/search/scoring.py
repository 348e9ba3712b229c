"""The points that each operation earns for a query."""

import math
from collections import Counter
from collections.abc import Iterator

from runs.search import terms
from runs.search.bitmaps import Award, Scores, union
from runs.search.outlines import Size
from runs.search.query import Query
from runs.search.terms import CONSTANT, MEASURED, NAMED, RELATED, SYNONYM, WORD_SENSES, size_texts
from runs.search.vocabulary import synonyms
from runs.search.words import term_of

# The query's words divide these points among them, the rarest getting most.
WORDS = 800
# How much of its points a word earns in each of `WORD_SENSES`.
SHARES = (1, 0.985, 0.75, 0.35)
FULL_NAME = 600
HAS_RUNS = 500
DETAIL = 60
PHRASE = 30
TERM_OF_ART = 140
FAMILY = 24
# For a size itself, and then for each step away from it.
NEARNESS = (130, 60, 45, 30, 15)
OTHER_AXIS = 90


def score_words(query: Query, scores: Scores, *, operation_count: int) -> None:
    found_by_word = []
    rarities = []
    for position in query.words:
        found_by_sense = [_covering(query, position, sense) for sense in WORD_SENSES]
        count = union(found_by_sense).bit_count()
        if count:
            found_by_word.append(found_by_sense)
            rarities.append(math.log(8 + operation_count / count))
    for found_by_sense, rarity in zip(found_by_word, rarities, strict=True):
        points = [share * WORDS * rarity / sum(rarities) for share in SHARES]
        scores.add_first_that_applies(zip(found_by_sense, points, strict=True))


def score_details(query: Query, scores: Scores) -> int:
    """Word order, families, sizes and the other pieces of names. Returns the operations that have any of them."""
    details = list(_phrase_details(query))
    details.append([(named_in_full(query), FULL_NAME)])
    for size, times_asked in Counter(query.sizes).items():
        details += _size_details(query, size, times_asked)

    having_any = 0
    for awards in details:
        scores.add_first_that_applies(awards)
        for operations, _ in awards:
            having_any |= operations
    if query.words or not query.sizes:
        return having_any
    # A query of sizes alone means those very sizes, if any operation has them.
    texts = [terms.size_text(size.axis, size.value) for size in query.sizes]
    exact = union(query.lexicon.under(text, CONSTANT, MEASURED) for text in texts)
    return exact or having_any


def score_merit(query: Query, scores: Scores) -> None:
    """What does not depend on the query: having runs, and up to 255 points of `terms.merit_pairs`."""
    scores.add(query.lexicon.under("", terms.RUN), HAS_RUNS)
    for bit in range(terms.MERIT_BITS):
        scores.add(query.lexicon.under("", terms.merit_sense(bit)), 1 << bit)


def named_in_full(query: Query) -> int:
    """The operations whose whole name the query is."""
    # A word or two name a kind of operation, and not the one that happens to be called just that.
    if len(query.atoms) <= 2:
        return 0
    senses = (terms.FULL_NAME,) if query.words else (terms.FULL_NAME, NAMED, RELATED)
    return query.lexicon.under(term_of(query.atoms), *senses)


def _covering(query: Query, position: int, sense: str) -> int:
    """The operations that have the atom at this position, alone or in a phrase with its neighbours."""
    return union(query.lexicon.under(term, sense) for span, term in query.phrases if position in span)


def _phrase_details(query: Query) -> Iterator[list[Award]]:
    for span, term in query.phrases:
        if len(span) == 2:
            yield _pair_awards(query, span, term)
        elif len(span) == 1 and span.start in query.words:
            yield [(_covering(query, span.start, terms.FAMILY), FAMILY / len(query.words))]
        elif len(span) == 1 and term.isdigit():
            yield [(query.lexicon.under(term, NAMED), PHRASE)]


def _pair_awards(query: Query, span: range, term: str) -> list[Award]:
    """For two atoms that stand together in a name as they do in the query."""
    lexicon = query.lexicon
    if synonyms([term]):
        # A "layer" with a "norm" somewhere is no layer norm, whatever its sizes.
        return [(lexicon.under(term, NAMED, SYNONYM, RELATED), TERM_OF_ART)]
    first, second = query.atoms[span.start : span.stop]
    # `h128` or `fp8` tells more than two words that merely stand together.
    points = PHRASE if first.isalpha() == second.isalpha() else DETAIL
    return [(lexicon.under(term, NAMED, SYNONYM), points), (lexicon.under(term, RELATED), PHRASE)]


def _size_details(query: Query, size: Size, times_asked: int) -> Iterator[list[Award]]:
    lexicon = query.lexicon
    repeated = lexicon.under(terms.size_text(size.axis, size.value), terms.REPEATED)
    yield [(repeated, DETAIL if times_asked > 1 else 0)]

    # A size that the operation fixes says more than one that it was only measured at.
    shares = {CONSTANT: 1, MEASURED: 0.8 if size.axis else 0.5}
    steps = list(zip(size_texts(size), NEARNESS, strict=True))
    awards: list[Award] = []
    for sense, share in shares.items():
        for texts, points in steps:
            operations = union(lexicon.under(text, sense) for text in texts)
            awards.append((operations, points * share))
    if size.written:
        on_any_axis = lexicon.under(terms.size_text("", size.value), CONSTANT)
        on_this_axis = union(operations for operations, _ in awards)
        awards.append((on_any_axis & ~on_this_axis, OTHER_AXIS))
    yield sorted(awards, key=lambda award: award[1], reverse=True)
