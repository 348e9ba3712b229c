"""One group's ranking, as the reader has filtered it."""

from dataclasses import dataclass

from backplane.paging import PAGE_SIZE, Page
from catalog.parameters import RankingFilters
from catalog.ratios import Ratio, ratio_of
from catalog.reads.groups import Lead
from catalog.reads.runs import RANKED, Entry
from catalog.reads.tables import Camel
from kernelindex_kit.policy.evidence import Level


@dataclass(slots=True)
class Ranked(Camel):
    run: Entry
    ratio: Ratio | None


@dataclass(frozen=True, slots=True)
class Ranking:
    page: Page[Ranked]
    baseline: Entry | None


def ranking(lead: Lead, filters: RankingFilters, size: int = PAGE_SIZE) -> Ranking:
    """Filters hide rows and never change a rank. A baseline that is not ranked in this group gives way to its best."""
    group, stated = lead.group, filters.license == "stated"
    page = RANKED.page(
        filters.page,
        size,
        standing__group=group.key,
        standing__evidence__gte=Level[filters.evidence.upper()].value if filters.evidence else None,
        standing__holds_source=True if filters.code else None,
        implementation__license=None if stated else filters.license,
        implementation__license__gt="" if stated else None,
    )
    shown = {run.id: run for run in page.items}
    wanted = filter(None, (filters.baseline, lead.best.id if lead.best else None))
    found = (shown.get(run_id) or RANKED.first(pk=run_id, standing__group=group.key) for run_id in wanted)
    baseline = next(filter(None, found), None)
    rows = [Ranked(run, ratio_of(run, baseline, group.unit) if baseline else None) for run in page.items]
    return Ranking(Page(rows, page.previous, page.next), baseline)
