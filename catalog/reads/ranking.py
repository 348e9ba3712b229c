"""One group's ranking, as the reader has filtered it."""

from dataclasses import dataclass
from uuid import UUID

from backplane.paging import PAGE_SIZE, Page
from catalog.parameters import ANY_STATED_LICENSE, RankingFilters
from catalog.ratios import Ratio, ratio_of
from catalog.reads.groups import GroupWithBest
from catalog.reads.runs import RANKED, GroupRow, RunRow
from catalog.reads.tables import ApiRow
from kernelindex_kit.policy.evidence import Level


@dataclass(slots=True)
class RankedRun(ApiRow):
    run: RunRow
    ratio: Ratio | None


@dataclass(frozen=True, slots=True)
class Ranking:
    page: Page[RankedRun]
    # The run that each ratio is to.
    baseline: RunRow | None


def ranking_of(chosen: GroupWithBest, filters: RankingFilters, size: int = PAGE_SIZE) -> Ranking:
    """Filters hide rows and never change a rank.

    The baseline is the run that the filters name, if that is ranked in this group, and otherwise the group's best run.
    """
    group = chosen.group
    page = RANKED.page(filters.page, size, standing__group=group.key, **_lookups(filters))

    baseline = None
    if filters.baseline:
        baseline = _ranked_run(filters.baseline, group, page)
    if not baseline and chosen.best:
        baseline = _ranked_run(chosen.best.id, group, page)

    rows = []
    for run in page.items:
        ratio = ratio_of(run, baseline, group.unit) if baseline else None
        rows.append(RankedRun(run, ratio))
    return Ranking(Page(rows, page.previous, page.next), baseline)


def _lookups(filters: RankingFilters) -> dict[str, object]:
    lookups: dict[str, object] = {}
    if filters.evidence:
        lookups["standing__evidence__gte"] = Level[filters.evidence.upper()].value
    if filters.code:
        lookups["standing__holds_source"] = True
    if filters.license == ANY_STATED_LICENSE:
        lookups["implementation__license__gt"] = ""
    elif filters.license:
        lookups["implementation__license"] = filters.license
    return lookups


def _ranked_run(run_id: UUID, group: GroupRow, page: Page[RunRow]) -> RunRow | None:
    """The run is usually on the page, which saves a query."""
    for run in page.items:
        if run.id == run_id:
            return run
    return RANKED.first(pk=run_id, standing__group=group.key)
