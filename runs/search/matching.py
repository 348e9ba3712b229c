"""Which operations a query finds: those that score well enough, and pass its filters."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from backplane.stamps import CATALOG, read_stamps
from kernelindex_kit.policy.evidence import Level
from runs.models import Standing
from runs.search import scoring, terms
from runs.search.best_runs import Filters, filters_runs, listings_with_a_run
from runs.search.bitmaps import Scores, bitmap_of, has, union
from runs.search.query import LEVELS, Part, Query
from runs.search.words import whole_term

# An operation is a match if its words earn this much of what the best one's do.
LEAST_SHARE_OF_BEST = 0.62
# The best matches whose runs are looked up to count them exactly. It is twice what the pages can list.
MOST_CHECKED = 2000


class DroppedFilter(NamedTuple):
    """A filter that was read from a bare word, and was left out because no operation would have passed it."""

    part: Part
    # The filters with which it left nothing, where by itself it would have left something.
    beside: list[Part]


@dataclass(slots=True)
class Matches:
    # These two are bitmaps.
    operations: int
    named_in_full: int
    scores: Scores
    # Those that were applied.
    filters: Filters
    dropped: list[DroppedFilter]

    def is_named_in_full(self, number: int) -> bool:
        return has(self.named_in_full, number)


def match(query: Query) -> Matches:
    scores = Scores()
    everything = query.lexicon.under("", terms.LISTED)
    scoring.score_words(query, scores, operation_count=everything.bit_count())
    # Only the words decide what is a match. The points that follow put the matches in order.
    by_words = _near_the_best(scores, everything)
    by_details = scoring.score_details(query, scores)
    scoring.score_merit(query, scores)

    if not query.parts:
        found = 0
    elif query.words:
        found = by_words
    elif any(part.kind in ("words", "size") for part in query.parts):
        found = by_details
    else:
        found = everything
    matches = Matches(found, scoring.named_in_full(query), scores, filters={}, dropped=[])
    _apply_filters(query, matches)
    return matches


def _near_the_best(scores: Scores, among: int) -> int:
    best_score, _ = next(scores.tiers(among), (0, 0))
    if not best_score:
        return 0
    return scores.at_least(math.ceil(best_score * LEAST_SHARE_OF_BEST), among)


def _apply_filters(query: Query, matches: Matches) -> None:
    """Strict filters go first, since they are never dropped."""
    unfiltered = matches.operations
    applied: list[Part] = []
    for parts in sorted(query.filters().values(), key=lambda parts: not parts[0].strict):
        values = _values_of_kind(query, parts, matches.operations)
        passing = union(values.values())
        filters = {**matches.filters, parts[0].kind: sorted(values)}
        narrowed = matches.operations & passing
        if narrowed and applied:
            narrowed = _passing_together(query, matches.scores, narrowed, filters)

        can_be_dropped = query.words and not any(part.strict for part in parts)
        if can_be_dropped and not narrowed:
            beside = applied.copy() if unfiltered & passing else []
            matches.dropped += [DroppedFilter(part, beside) for part in parts]
        else:
            matches.operations = narrowed
            matches.filters = filters
            applied += parts


def _passing_together(query: Query, scores: Scores, operations: int, filters: Filters) -> int:
    """Two filters can each hold for an operation without both holding for any one of its runs."""
    if "gpu" in filters and "dtype" in filters:
        senses = [terms.on_gpu(gpu) for gpu in filters["gpu"]]
        operations &= union(query.lexicon.under(dtype, *senses) for dtype in filters["dtype"])
    if filters_runs(filters):
        checked = scores.best(operations, skip=0, count=MOST_CHECKED)
        failing = set(checked) - listings_with_a_run(checked, filters)
        operations &= ~bitmap_of(failing)
    return operations


def _values_of_kind(query: Query, parts: list[Part], matching: int) -> dict[str, int]:
    """What the filters of one kind stand for, such as the slugs of GPUs, each with its operations."""
    values: dict[str, int] = {}
    for part in parts:
        if part.kind == "trust":
            values |= _levels(query, part)
        else:
            values |= query.lexicon.facet(part.kind, part.term)
    is_bare_gpu = parts[0].kind == "gpu" and not parts[0].strict
    if is_bare_gpu and not matching & union(values.values()):
        return _gpus_of_unstated_form(query, parts)
    return values


def _levels(query: Query, part: Part) -> dict[str, int]:
    level = next((level for name, level in LEVELS.items() if whole_term(name) == part.term), None)
    if level is None:
        return {}
    if level == Level.REPORTED:
        return {level.slug: query.lexicon.under("", terms.RUN)}
    return {level.slug: _with_evidence(level.value, read_stamps(CATALOG)[CATALOG])}


def _gpus_of_unstated_form(query: Query, parts: list[Part]) -> dict[str, int]:
    """A card that its source calls just "A100" may be the `A100 80GB` that was asked for."""
    gpus = {}
    for part in parts:
        *earlier_words, last_word = part.typed.split()
        for model in earlier_words:
            for slug, operations in query.lexicon.facet("gpu", whole_term(model)).items():
                if slug.endswith(f"-{model}") and model != last_word:
                    gpus[slug] = operations
    return gpus


@lru_cache(maxsize=8)
def _with_evidence(level: int, stamp: int) -> int:
    """Levels change without a publication, so they are read from the standings, once for each state of the catalog."""
    # `evidence__gt=0` is the condition of the index that finds them.
    standings = Standing.objects.filter(evidence__gt=0, evidence__gte=level, rank__isnull=False)
    numbers = standings.values_list("group__operation__listing", flat=True).distinct()
    return bitmap_of([number for number in numbers if number is not None])
