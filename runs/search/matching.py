"""Which operations a query finds, and in what order."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from backplane.stamps import CATALOG, read_stamps
from kernelindex_kit.policy.evidence import Level
from runs.models import Standing
from runs.search import terms
from runs.search.bitmaps import Scores, bitmap_of, union
from runs.search.leaders import Filters, filters_runs, listings_with_a_run
from runs.search.query import LEVELS, Part, Query, size_texts
from runs.search.terms import CONSTANT, MEASURED, NAMED, SYNONYM, WORD_SENSES
from runs.search.vocabulary import synonyms
from runs.search.words import term_of, whole_term

# Points. The words share theirs by rarity, and each earns a share by where it was found. Merit adds up to 255.
WORDS = 800
SHARES = (1, 0.985, 0.75, 0.35)
FULL_NAME = 600
HAS_RUNS = 500
DETAIL = 60
PHRASE = 30
TERM_OF_ART = 140
FAMILY = 24
# A size itself, and then each step away from it.
NEARNESS = (130, 60, 45, 30, 15)
OTHER_AXIS = 90
# An operation is a match if its words earn this much of what the best one's do.
CUT = 0.62
# The best matches whose runs are looked up to count them exactly. It is twice what the pages can list.
MOST_CHECKED = 2000


class Waiver(NamedTuple):
    """A filter that gave way because nothing was left."""

    part: Part
    # The filters with which it left nothing, where by itself it would have left something.
    beside: list[Part]


@dataclass(slots=True)
class Matches:
    operations: int
    scores: Scores
    named_in_full: int
    # Those that hold.
    filters: Filters
    waived: list[Waiver]


def match(query: Query) -> Matches:
    scores = Scores()
    everything = query.lexicon.under("", terms.LISTED)
    _score_words(query, scores, everything.bit_count())
    found = _near_the_best(scores, everything)
    detailed = _score_details(query, scores)
    if not query.words and any(part.kind in ("words", "size") for part in query.parts):
        found = detailed
    elif not query.words:
        found = everything
    scores.add(query.lexicon.under("", terms.RUN), HAS_RUNS)
    for bit in range(terms.MERIT_BITS):
        scores.add(query.lexicon.under("", f"{terms.MERIT} {bit}"), 1 << bit)
    matches = Matches(found if query.parts else 0, scores, _named_in_full(query), {}, [])
    _apply_filters(query, matches)
    return matches


def _apply_filters(query: Query, matches: Matches) -> None:
    """Written filters first, since they never give way."""
    unfiltered = matches.operations
    held: list[Part] = []
    for kind, parts in sorted(query.filters().items(), key=lambda item: not item[1][0].strict):
        values = {name: bits for part in parts for name, bits in _values_of(query, part).items()}
        if kind == "gpu" and not (parts[0].strict or matches.operations & union(values.values())):
            values = _of_unstated_form(query, parts)
        passing = union(values.values())
        filters = {**matches.filters, kind: sorted(values)}
        narrowed = matches.operations & passing
        if narrowed and held:
            narrowed = _passing_together(query, matches.scores, narrowed, filters)
        if narrowed or any(part.strict for part in parts) or not query.words:
            matches.operations, matches.filters = narrowed, filters
            held = [*held, *parts]
        else:
            matches.waived += [Waiver(part, held if unfiltered & passing else []) for part in parts]


def _passing_together(query: Query, scores: Scores, operations: int, filters: Filters) -> int:
    """Two filters can each hold for an operation without both holding for any one of its runs."""
    if "gpu" in filters and "dtype" in filters:
        senses = [terms.on_gpu(gpu) for gpu in filters["gpu"]]
        operations &= union(query.lexicon.under(dtype, *senses) for dtype in filters["dtype"])
    if filters_runs(filters):
        checked = scores.best(operations, 0, MOST_CHECKED)
        operations &= ~bitmap_of(set(checked) - listings_with_a_run(checked, filters))
    return operations


def _covering(query: Query, at: int, sense: str) -> int:
    """The operations that have an atom, alone or in a phrase with its neighbours."""
    return union(query.lexicon.under(term, sense) for span, term in query.phrases if at in span)


def _score_words(query: Query, scores: Scores, total: int) -> None:
    found = [[_covering(query, at, sense) for sense in WORD_SENSES] for at in query.words]
    rarity = [math.log(8 + total / count) if (count := union(senses).bit_count()) else 0 for senses in found]
    for senses, weight in zip(found, rarity, strict=True):
        if weight:
            scores.add_best(zip(senses, (share * WORDS * weight / sum(rarity) for share in SHARES), strict=True))


def _near_the_best(scores: Scores, among: int) -> int:
    best, _ = next(scores.tiers(among), (0, 0))
    return scores.at_least(math.ceil(best * CUT), among) if best else 0


def _score_details(query: Query, scores: Scores) -> int:
    """Word order, families, sizes and the other pieces of names. Gives the operations that have any of them."""
    lexicon = query.lexicon
    offers: list[list[tuple[int, float]]] = []
    for span, term in (phrase for phrase in query.phrases if len(phrase[0]) <= 2):
        if len(span) == 2 and synonyms([term]):
            # A "layer" with a "norm" somewhere is no layer norm, whatever its sizes.
            offers.append([(lexicon.under(term, NAMED, SYNONYM, terms.RELATED), TERM_OF_ART)])
        elif len(span) == 2:
            # `h128` or `fp8` tells more than two words that merely stand together.
            points = PHRASE if query.atoms[span.stop - 1].isalpha() == query.atoms[span.start].isalpha() else DETAIL
            offers.append([(lexicon.under(term, NAMED, SYNONYM), points), (lexicon.under(term, terms.RELATED), PHRASE)])
        elif span.start in query.words:
            offers.append([(_covering(query, span.start, terms.FAMILY), FAMILY / len(query.words))])
        elif term.isdigit():
            offers.append([(lexicon.under(term, NAMED), PHRASE)])
    offers.append([(_named_in_full(query), FULL_NAME)])
    for size, count in Counter(query.sizes).items():
        offers.append([(lexicon.under(size_texts(size)[0][0], terms.REPEATED), DETAIL if count > 1 else 0)])
        steps = list(zip(size_texts(size), NEARNESS, strict=True))
        near = [
            (union(lexicon.under(text, sense) for text in texts), points * share)
            for sense, share in ((CONSTANT, 1), (MEASURED, 0.8 if size.axis else 0.5))
            for texts, points in steps
        ]
        if size.written:
            elsewhere = lexicon.under(terms.size_text("", size.value), CONSTANT)
            near.append((elsewhere & ~union(operations for operations, _ in near), OTHER_AXIS))
        offers.append(sorted(near, key=lambda offer: -offer[1]))
    for offer in offers:
        scores.add_best(offer)
    every = [operations for offer in offers for operations, _ in offer]
    if query.words or not query.sizes:
        return union(every)
    return union(lexicon.under(size_texts(size)[0][0], CONSTANT, MEASURED) for size in query.sizes) or union(every)


def _named_in_full(query: Query) -> int:
    """A word or two name a kind of operation, and not the one that happens to be called just that."""
    senses = (terms.FULL_NAME,) if query.words else (terms.FULL_NAME, NAMED, terms.RELATED)
    return query.lexicon.under(term_of(query.atoms), *senses) if len(query.atoms) > 2 else 0


def _values_of(query: Query, part: Part) -> dict[str, int]:
    if part.kind != "trust":
        return query.lexicon.facet(part.kind, part.term)
    level = next((level for name, level in LEVELS.items() if whole_term(name) == part.term), None)
    if level is None:
        return {}
    if level == Level.REPORTED:
        return {level.slug: query.lexicon.under("", terms.RUN)}
    return {level.slug: _with_evidence(level.value, read_stamps(CATALOG)[CATALOG])}


def _of_unstated_form(query: Query, parts: list[Part]) -> dict[str, int]:
    """A card that its source calls just "A100" may be the `A100 80GB` that was asked for."""
    return {
        slug: operations
        for part in parts
        for model in part.typed.split()
        for slug, operations in query.lexicon.facet("gpu", whole_term(model)).items()
        if slug.endswith(f"-{model}") and model != part.typed.split()[-1]
    }


@lru_cache(maxsize=8)
def _with_evidence(level: int, stamp: int) -> int:
    """Levels change without a publication, so they are read from the standings, once for each state of the catalog."""
    standings = Standing.objects.filter(evidence__gt=0, evidence__gte=level, rank__isnull=False)
    return bitmap_of(set(standings.values_list("group__operation__listing", flat=True).distinct()) - {None})
