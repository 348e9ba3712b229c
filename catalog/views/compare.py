"""The page that sets runs side by side."""

from dataclasses import dataclass
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from backplane.stamps import cacheable
from catalog.charts.bars import bars_of
from catalog.links import compare_url
from catalog.reads.comparison import Comparison, ComparisonRow
from catalog.reads.runs import RANKED, RunRow
from catalog.reads.selection import MOST_RUNS, select_runs
from catalog.views.pages import render_page
from runs.models import Group

RIVALS_SHOWN = 5


class TableRow(NamedTuple):
    row: ComparisonRow
    bar: str
    # The comparison without this run, and the one with this run as its baseline.
    remove_url: str
    baseline_url: str


@dataclass(frozen=True, slots=True)
class GroupTable:
    """The compared runs of one comparison group."""

    group: Group
    has_ratios: bool
    rows: list[TableRow]


@cacheable
def compare(request: HttpRequest) -> HttpResponse:
    """If a parameter names no run, the page says so and has an error's status, but still compares the others."""
    selection = select_runs(request.GET.getlist("run"))
    runs = selection.runs
    comparison = Comparison(runs)
    has_room = len(runs) < MOST_RUNS
    context = {
        "selection": selection,
        "comparison": comparison,
        "tables": [_group_table(rows, comparison) for rows in comparison.rows_by_group],
        "rivals": _rivals(comparison.rows_by_group[0]) if runs and has_room else [],
        "has_room": has_room,
    }
    if len(runs) > 1:
        title = "Compare: " + " against ".join(run.implementation.title for run in runs)
        description = comparison.conclusion
    else:
        title = "Compare runs"
        description = "Set two to eight runs side by side."

    response = render_page(
        request, "catalog/compare.html", context, title=title, description=description, canonical=comparison.url
    )
    if selection.refusals:
        response.status_code = selection.refusals[0].status
    return response


def _group_table(rows: list[ComparisonRow], comparison: Comparison) -> GroupTable:
    runs_with_ratios = [row.run for row in rows if row.against]
    bars = dict(zip(runs_with_ratios, bars_of(runs_with_ratios), strict=True))
    table_rows = []
    for row in rows:
        other_ids = [run.id for run in comparison.runs if run != row.run]
        table_row = TableRow(
            row,
            bar=bars.get(row.run, ""),
            remove_url=compare_url(other_ids),
            baseline_url=compare_url([row.run.id, *other_ids]),
        )
        table_rows.append(table_row)
    return GroupTable(rows[0].run.group, has_ratios=bool(runs_with_ratios), rows=table_rows)


def _rivals(rows: list[ComparisonRow]) -> list[RunRow]:
    """The best runs of these rows' group that are not compared yet."""
    group = rows[0].run.group
    compared_ids = {row.run.id for row in rows if row.run.standing.rank}
    if len(compared_ids) == group.size:
        return []
    best_runs = RANKED.rows(RIVALS_SHOWN + MOST_RUNS, standing__group=group.key)
    rivals = [run for run in best_runs if run.id not in compared_ids]
    return rivals[:RIVALS_SHOWN]
