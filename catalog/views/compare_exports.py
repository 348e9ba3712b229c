"""A comparison as Markdown and as CSV."""

import csv

from django.http import HttpRequest, HttpResponse

from backplane.links import absolute
from backplane.stamps import cacheable
from catalog.reads.comparison import Comparison, ComparisonRow
from catalog.reads.selection import comparison_or_refusal
from catalog.wording.plain_text import spreadsheet_text
from catalog.wording.runs import rank_among
from kernelindex_kit.policy.markdown import markdown_text
from kernelindex_kit.policy.notices import in_brief, reasons_unranked
from kernelindex_kit.policy.statistics import statistic_label
from runs.models import Run


@cacheable
def compare_markdown(request: HttpRequest) -> HttpResponse:
    comparison = comparison_or_refusal(request.GET.getlist("run"))
    blocks = [markdown_text(comparison.conclusion)]
    for rows in comparison.rows_by_group:
        group = rows[0].run.group
        heading = markdown_text(f"{group.operation} on {group.gpu}: {group.label}")
        blocks += [f"### {heading}", _markdown_runs(rows)]
    if comparison.differences:
        blocks += ["### What differs", _markdown_differences(comparison)]
    blocks.append(f"From [KernelIndex]({absolute(comparison.url)}).\n")
    return HttpResponse("\n\n".join(blocks), content_type="text/markdown; charset=utf-8")


def _markdown_runs(rows: list[ComparisonRow]) -> str:
    metric = _metric_heading(rows[0].run)
    headings = ["Run", "Implementation", metric, "Against the baseline", "Rank", "Evidence", "Observed", "Standing"]
    return _markdown_table(headings, [_markdown_cells(row) for row in rows])


def _metric_heading(run: Run) -> str:
    group = run.group
    if not group.metric:
        return "Result"
    return markdown_text(f"{group.metric}, {statistic_label(group.statistic, run.source_id)}")


def _markdown_cells(row: ComparisonRow) -> list[str]:
    run, standing = row.run, row.run.standing
    against = row.against or "—"
    if row.ratio and row.ratio.interval:
        against += f" ({row.ratio.interval})"
    return [
        f"[{row.letter}]({run.permalink})",
        markdown_text(f"{run.implementation} ({run.implementation.project})"),
        markdown_text(run.figure),
        against,
        rank_among(standing.rank, run.group.size) or "—",
        standing.level.label,
        f"{run.observed_at:%Y-%m-%d}",
        markdown_text(in_brief(standing.notices)),
    ]


def _markdown_differences(comparison: Comparison) -> str:
    letters = [row.letter for row in comparison.rows]
    rows = []
    for difference in comparison.differences:
        cells = [difference.part, difference.field, *difference.values]
        rows.append([markdown_text(cell) for cell in cells])
    return _markdown_table(["Part", "Field", *letters], rows)


def _markdown_table(headings: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] * len(headings)
    lines = ["| " + " | ".join(cells) + " |" for cells in [headings, rule, *rows]]
    return "\n".join(lines)


@cacheable
def compare_csv(request: HttpRequest) -> HttpResponse:
    comparison = comparison_or_refusal(request.GET.getlist("run"))
    rows = [_csv_row(row) for row in comparison.rows]
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = 'attachment; filename="comparison.csv"'
    writer = csv.writer(response)
    writer.writerow(rows[0].keys())
    for row in rows:
        writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row.values())
    return response


def _csv_row(row: ComparisonRow) -> dict[str, object]:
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
        "ratio_in_group": ratio.value if ratio else None,
        "ratio_low": ratio.low if ratio else None,
        "ratio_high": ratio.high if ratio else None,
        "rank": run.standing.rank,
        "ranked_in_group": group.size,
        "not_ranked_because": " ".join(reasons_unranked(run.standing.notices)),
        "evidence": run.standing.level.slug,
        "observed_at": run.observed_at.isoformat(),
        "source": run.source.terms.name,
        "standing": in_brief(run.standing.notices),
        "distinction": group.distinction,
    }
