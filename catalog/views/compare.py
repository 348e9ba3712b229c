"""A comparison as a page, as Markdown and as CSV."""

import csv
from collections.abc import Iterable

from django.http import HttpRequest, HttpResponse

from backplane.stamps import cacheable
from catalog.charts import bars
from catalog.plain_text import among, spreadsheet_text
from catalog.reads.comparison import MOST_RUNS, Compared, Comparison, comparison_of, pick
from catalog.reads.runs import RANKED, Entry
from catalog.views.pages import page
from kernelindex_kit.policy.markdown import markdown_text
from kernelindex_kit.policy.notices import in_brief, reasons_unranked
from kernelindex_kit.policy.statistics import statistic_label
from runs.models import Group, Run

RIVALS_OFFERED = 5


@cacheable
def compare(request: HttpRequest) -> HttpResponse:
    """A reference that names no run costs the reader none of the others."""
    picked = pick(request.GET.getlist("run"))
    runs, comparison = picked.runs, Comparison(picked.runs)
    has_room = len(runs) < MOST_RUNS
    response = page(
        request,
        "compare",
        f"Compare: {' against '.join(run.implementation.title for run in runs)}" if len(runs) > 1 else "Compare runs",
        comparison.conclusion if len(runs) > 1 else "Set two to eight runs side by side.",
        canonical=f"/compare?{comparison.query}".rstrip("?"),
        picked=picked,
        comparison=comparison,
        ids=[run.id for run in runs],
        tables=[_table_of(rows, runs) for rows in comparison.groups],
        rivals=_rivals(comparison.groups[0]) if runs and has_room else [],
        has_room=has_room,
    )
    if picked.refusals:
        response.status_code = picked.refusals[0].status
    return response


def _table_of(rows: list[Compared], runs: list[Run]) -> tuple[Group, bool, list[tuple[Compared, str, str]]]:
    """One group's rows, each with its bar and the query of a comparison without it."""
    measured = [row.run for row in rows if row.against]
    drawn: dict[Run, str] = dict(zip(measured, bars(measured), strict=True))
    lines = []
    for row in rows:
        without = Comparison([run for run in runs if run != row.run])
        lines.append((row, drawn.get(row.run, ""), without.query))
    return rows[0].run.group, bool(measured), lines


def _rivals(rows: list[Compared]) -> list[Entry]:
    """The best entries of the rows' group that are not among them."""
    group = rows[0].run.group
    compared = {row.run.id for row in rows if row.run.standing.rank}
    if len(compared) == group.size:
        return []
    best = RANKED.rows(RIVALS_OFFERED + MOST_RUNS, standing__group=group.key)
    return [rival for rival in best if rival.id not in compared][:RIVALS_OFFERED]


@cacheable
def compare_markdown(request: HttpRequest) -> HttpResponse:
    comparison = comparison_of(request.GET.getlist("run"))
    blocks = [markdown_text(comparison.conclusion)]
    for rows in comparison.groups:
        group = rows[0].run.group
        blocks.append(f"### {markdown_text(f'{group.operation} on {group.gpu}: {group.label}')}")
        measured = f"{group.metric}, {statistic_label(group.statistic, rows[0].run.source_id)}"
        head = ["Run", "Implementation", markdown_text(measured), "Against the baseline"]
        blocks.append(_table([*head, "Rank", "Evidence", "Observed", "Standing"], map(_markdown_row, rows)))
    if comparison.differences:
        differences = ([one.part, one.field, *one.values] for one in comparison.differences)
        head = ["Part", "Field", *(row.letter for row in comparison.rows)]
        blocks += ["### What differs", _table(head, (map(markdown_text, cells) for cells in differences))]
    blocks.append(f"From [KernelIndex]({comparison.permalink}).\n")
    return HttpResponse("\n\n".join(blocks), content_type="text/markdown; charset=utf-8")


def _markdown_row(row: Compared) -> list[str]:
    run, ratio, standing = row.run, row.ratio, row.run.standing
    against = row.against or "—"
    if ratio and ratio.interval:
        against += f" ({ratio.interval})"
    return [
        f"[{row.letter}]({run.permalink})",
        markdown_text(f"{run.implementation} ({run.implementation.project})"),
        markdown_text(run.figure),
        against,
        among(standing.rank, run.group.size) or "—",
        standing.level.label,
        f"{run.observed_at:%Y-%m-%d}",
        markdown_text(in_brief(standing.notices)),
    ]


def _table(head: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


@cacheable
def compare_csv(request: HttpRequest) -> HttpResponse:
    rows = [_csv_row(row) for row in comparison_of(request.GET.getlist("run")).rows]
    response = HttpResponse(
        content_type="text/csv; charset=utf-8", headers={"Content-Disposition": 'attachment; filename="comparison.csv"'}
    )
    cells = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row.values()] for row in rows)
    csv.writer(response).writerows([[*rows[0]], *cells])
    return response


def _csv_row(row: Compared) -> dict[str, object]:
    run, group, ratio = row.run, row.run.group, row.ratio
    return {
        "run": run.permalink,
        "digest": run.digest,
        "implementation": run.implementation.title,
        "project": run.implementation.project.name,
        "operation": group.operation.title,
        "workload": group.workload.summary,
        "gpu": group.gpu.name,
        "comparison_key": group.key,
        "metric": group.metric,
        "statistic": group.statistic,
        "unit": group.unit,
        "value": run.value,
        "low": run.low,
        "high": run.high,
        "ratio_in_group": ratio and ratio.value,
        "ratio_low": ratio and ratio.low,
        "ratio_high": ratio and ratio.high,
        "rank": run.standing.rank,
        "ranked_in_group": group.size,
        "not_ranked_because": " ".join(reasons_unranked(run.standing.notices)),
        "evidence": run.standing.level.slug,
        "observed_at": run.observed_at.isoformat(),
        "source": run.source.terms.name,
        "standing": in_brief(run.standing.notices),
        "distinction": group.distinction,
    }
