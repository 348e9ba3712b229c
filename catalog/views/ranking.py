"""The ranking on an operation's page: the values of catalog/operation/ranking.html and the templates it includes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from backplane.paging import FIRST, PAGE_SIZE, Page
from catalog.charts.bars import bars_of
from catalog.parameters import ANY_STATED_LICENSE, OperationQuery
from catalog.ratios import Ratio
from catalog.reads.operation_groups import OperationGroup, OperationGroups
from catalog.reads.ranking import Ranking, ranking_of
from catalog.reads.runs import RANKED, UNRANKED, GroupRow, RunRow
from catalog.wording.rates import rates_at
from catalog.wording.runs import with_notices
from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.physics import Rate
from kernelindex_kit.policy.statistics import statistic_label
from kernelindex_kit.policy.work import work_of
from runs.models import Operation

RANKS_A_PAGE = 15
_DIRECTIONS = {1: "lower is better", -1: "higher is better", None: ""}


@dataclass(frozen=True, slots=True)
class TableRow:
    """A row of the ranking table: a run, and what is worked out for it."""

    run: RunRow
    # To the baseline.
    ratio: Ratio | None
    bar: str
    rate: Rate | None


class Option(NamedTuple):
    """An option of a `<select>`."""

    value: str
    label: str
    is_selected: bool


def ranking_context(groups: OperationGroups, chosen: OperationGroup, query: OperationQuery) -> dict[str, Any]:
    group = chosen.group
    ranking = ranking_of(chosen, _opened_at_run(query, group), RANKS_A_PAGE)
    rows = _table_rows(ranking, groups.operation, chosen)
    return {
        "ranking": ranking,
        "rows": rows,
        "has_rates": any(row.rate for row in rows),
        "unranked": _unranked_page(group, query),
        "statistic": statistic_label(group.statistic, rows[0].run.source) if rows else "",
        "direction": _DIRECTIONS[direction(group.unit)],
        "suite_sizes": chosen.suite_sizes,
        # The form above the table.
        "workloads": _workload_options(groups, chosen),
        "baselines": _baseline_options(ranking, query),
        "levels": [level for level in Level if level > Level.REPORTED],
        "licenses": _licenses(chosen, query),
        "is_filtered": bool(query.evidence or query.license or query.code),
    }


def _table_rows(ranking: Ranking, operation: Operation, chosen: OperationGroup) -> list[TableRow]:
    work = work_of(operation.manifest, chosen.workload, chosen.hardware)
    bars = bars_of([ranked.run for ranked in ranking.page.items])
    rows = []
    for ranked, bar in zip(ranking.page.items, bars, strict=True):
        rates = rates_at(ranked.run.value, work, chosen.group)
        rows.append(TableRow(run=ranked.run, ratio=ranked.ratio, bar=bar, rate=rates[0] if rates else None))
    return rows


def _opened_at_run(query: OperationQuery, group: GroupRow) -> OperationQuery:
    """The query, turned to the page of the ranking that has the run `at`, unless it asks for a page itself."""
    if not query.at or query.page != FIRST or group.size <= RANKS_A_PAGE:
        return query
    place = RANKED.place_of(query.at, RANKS_A_PAGE, standing__group=group.key)
    return query.model_copy(update={"page": place})


def _unranked_page(group: GroupRow, query: OperationQuery) -> Page[RunRow] | None:
    unranked_count = group.run_count - group.size
    if not unranked_count:
        return None
    place = query.unranked
    if query.at and place == FIRST and unranked_count > PAGE_SIZE:
        place = UNRANKED.place_of(query.at, PAGE_SIZE, standing__group=group.key)
    return UNRANKED.page(place, standing__group=group.key)


def _workload_options(groups: OperationGroups, chosen: OperationGroup) -> list[Option]:
    """The groups that differ from the chosen one only in their workload. Empty if there is no other to choose."""
    labels = {}
    # The chosen group is not among the others if the operation has more groups than are read at once.
    for row in [*groups.in_display_order, chosen]:
        if row.conditions == chosen.conditions:
            labels[row.group.key] = row.group.label
    if len(labels) == 1:
        return []
    return [Option(key, label, is_selected=key == chosen.group.key) for key, label in labels.items()]


def _baseline_options(ranking: Ranking, query: OperationQuery) -> list[Option]:
    """The present baseline, and then the other runs on this page."""
    runs = {ranking.baseline.id: ranking.baseline} if ranking.baseline else {}
    for ranked in ranking.page.items:
        runs[ranked.run.id] = ranked.run

    options = []
    for run in runs.values():
        label = with_notices(f"{run.rank}. {run.implementation_title}", run.notices)
        options.append(Option(str(run.id), label, is_selected=run.id == query.baseline))
    return options


def _licenses(chosen: OperationGroup, query: OperationQuery) -> list[str]:
    """Those in the group, and the one that is asked for, so that the form shows its filter even if nothing passes."""
    names = set(chosen.licenses.split("\n"))
    if query.license:
        names.add(query.license)
    return sorted(names - {"", ANY_STATED_LICENSE})
