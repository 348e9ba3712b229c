"""An operation's page: its best run on each GPU, one group's ranking and history, and all its groups."""

from html import escape
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils.safestring import mark_safe

from backplane.paging import FIRST, PAGE_SIZE, Page
from backplane.stamps import cacheable
from catalog.charts import bars, record_chart, sweep_chart
from catalog.parameters import Place, RankingFilters, Word, asked
from catalog.physical_sense import rates_at
from catalog.reads.directories import operation_or_404
from catalog.reads.groups import Lead
from catalog.reads.ranking import ranking
from catalog.reads.runs import RANKED, RECORD_HISTORY, UNRANKED, Entry, GroupLine, Holder
from catalog.reads.survey import Survey, Surveyed, groups_page, survey
from catalog.reads.sweep import sweep
from catalog.views.pages import page
from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.hardware import card_named
from kernelindex_kit.policy.notices import in_brief, in_full
from kernelindex_kit.policy.statistics import statistic_label
from kernelindex_kit.policy.work import work_of
from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from runs.facts import Facts
from runs.models import Operation

RANKS_A_PAGE = 15
MOST_RECORDS = 25


class OperationQuery(RankingFilters):
    cohort: Word | None = None
    workload: Word | None = None
    gpu: Word | None = None
    axis: Word | None = None
    groups: Place = FIRST
    unranked: Place = FIRST
    # A run to open the group's lists at.
    at: UUID | None = None


@cacheable
def operation(request: HttpRequest, slug: str) -> HttpResponse:
    query, subject = asked(request, OperationQuery), operation_or_404(slug)
    found = survey(subject, cohort=query.cohort, workload=query.workload, gpu=_as_slug(query.gpu))
    context = {"operation": subject, "query": query, "survey": found, "canonical": subject.get_absolute_url()}
    context["definition"] = _definition(subject.manifest.spec)
    description = subject.manifest.metadata.get("description") or f"Benchmarks of {subject.title}."
    if chosen := found.chosen:
        group = chosen.group
        context |= _ranking(subject, chosen, query) | _history(group) | _groups(subject, found, chosen, query)
        if found.as_asked and (query.cohort or query.workload or query.gpu):
            context["canonical"] = group.url
        if chosen.best:
            description = _headline(chosen.lead, chosen.best)
    title = f"{subject.title} on {chosen.group.gpu_name}" if chosen and query.cohort else subject.title
    return page(request, "operation", title, description, **context)


def _as_slug(gpu: str | None) -> str | None:
    if gpu and (card := card_named(gpu)).known:
        return card.slug
    return gpu


def _headline(lead: Lead, best: Holder) -> str:
    group = lead.group
    result = f"{best.implementation_title}, {figure(best.value, group.unit)}"
    sentence = f"{lead.contest.capitalize()} on {group.gpu_name} at {group.label}: {result}."
    return f"{sentence} {in_full(best.notices)}".strip()


def _ranking(subject: Operation, chosen: Surveyed, query: OperationQuery) -> dict[str, Any]:
    group = chosen.group
    if query.at and query.page == FIRST and group.size > RANKS_A_PAGE:
        query = query.model_copy(update={"page": RANKED.place_of(query.at, RANKS_A_PAGE, standing__group=group.key)})
    ranked = ranking(chosen.lead, query, RANKS_A_PAGE)
    runs = [row.run for row in ranked.page.items]
    work = work_of(subject.manifest, chosen.workload, chosen.hardware)
    rates = [next(iter(rates_at(run.value, work, group)), None) for run in runs]
    choices = {run.id: run for run in [*filter(None, [ranked.baseline]), *runs]}
    return {
        "group": group,
        "ranking": ranked,
        "rows": [*zip(runs, (row.ratio for row in ranked.page.items), bars(runs), rates, strict=True)],
        "unranked": _unranked(group, query),
        "statistic": statistic_label(group.statistic, runs[0].source) if runs else "",
        "has_rates": any(rates),
        "direction": {1: "lower is better", -1: "higher is better", None: ""}[direction(group.unit)],
        "baselines": [(key, _as_choice(run), key == query.baseline) for key, run in choices.items()],
        "levels": [*Level][1:],
        "licenses": sorted({query.license or "", *chosen.licenses.split("\n")} - {"", "stated"}),
        "filtered": query.evidence or query.license or query.code,
    }


def _as_choice(run: Entry) -> str:
    name = f"{run.rank}. {run.implementation_title}"
    return f"{name} ({in_brief(run.notices)})" if run.notices else name


def _unranked(group: GroupLine, query: OperationQuery) -> Page[Entry] | None:
    count, place = group.run_count - group.size, query.unranked
    if query.at and place == FIRST and count > PAGE_SIZE:
        place = UNRANKED.place_of(query.at, PAGE_SIZE, standing__group=group.key)
    return UNRANKED.page(place, standing__group=group.key) if count else None


def _history(group: GroupLine) -> dict[str, Any]:
    history = RECORD_HISTORY.rows(MOST_RECORDS, standing__group=group.key) if group.size > 1 else []
    return {
        "history": history,
        "history_is_cut": len(history) == MOST_RECORDS,
        "record_chart": history and record_chart(history, group.unit),
    }


def _groups(subject: Operation, found: Survey, chosen: Surveyed, query: OperationQuery) -> dict[str, Any]:
    swept = sweep(found, query.axis)
    return {
        "on_each_gpu": found.on_each_gpu(),
        "groups": groups_page(subject, found, query.groups),
        "sweep": swept,
        "sweep_chart": swept and sweep_chart(swept, chosen.group),
        "workloads": _workload_options(found, chosen),
    }


def _workload_options(found: Survey, chosen: Surveyed) -> str:
    """The groups that differ from the chosen one only in their workload. A template is slow over so many."""
    groups = {one.group.key: one.group for one in [*found.by_size, chosen] if one.conditions == chosen.conditions}
    options = []
    for key, group in groups.items():
        selected = " selected" if key == chosen.group.key else ""
        options.append(f'<option value="{key}"{selected}>{escape(group.label)}</option>')
    return mark_safe("".join(options)) if len(groups) > 1 else ""


def _definition(spec: OperationSpec) -> Facts:
    def typed(given: Argument) -> str:
        if tensor := given.get("tensor"):
            return f"{given['name']}: {tensor['dtype']} [{', '.join(map(str, tensor['shape']))}]"
        return f"{given['name']}: {given['scalar']['dtype']}" if "scalar" in given else given["name"]

    fixed = (f"{name} = {axis['value']}" for name, axis in spec["axes"].items() if "value" in axis)
    facts = {
        "Computes": spec["semantics"].get("expression", ""),
        "Inputs": "\n".join(map(typed, spec["inputs"])),
        "Outputs": "\n".join(map(typed, spec["outputs"])),
        "Fixed sizes": " · ".join(fixed),
    }
    return [(label, text) for label, text in facts.items() if text]
