"""An operation's page: its best run on each GPU, one group's ranking and history, and all its groups."""

from typing import Any

from django.http import HttpRequest, HttpResponse

from backplane.stamps import cacheable
from catalog.charts.record_history import record_history_plot
from catalog.charts.sweep import sweep_plot, sweep_table
from catalog.links import origins_of
from catalog.parameters import OperationQuery, parse_query
from catalog.reads.directories import operation_or_404
from catalog.reads.operation_groups import OperationGroup, OperationGroups, groups_of
from catalog.reads.runs import RECORD_HISTORY, GroupRow
from catalog.reads.sweep import sweep_of
from catalog.views.pages import render_page
from catalog.views.ranking import ranking_context
from catalog.wording.definition import definition_facts
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.hardware import card_named
from kernelindex_kit.policy.notices import in_full

LONGEST_HISTORY = 25


@cacheable
def operation(request: HttpRequest, slug: str) -> HttpResponse:
    query = parse_query(request, OperationQuery)
    operation = operation_or_404(slug)
    groups = groups_of(operation, key=query.cohort, workload=query.workload, gpu=_as_gpu_slug(query.gpu))
    chosen = groups.chosen
    context = {
        "operation": operation,
        "query": query,
        "groups": groups,
        "chosen": chosen,
        "lede": operation.manifest.metadata.get("description"),
        "definition": definition_facts(operation.manifest.spec),
        "origins": origins_of(operation.manifest),
    }
    if chosen:
        context |= _groups_context(groups, chosen, query)
        context |= ranking_context(groups, chosen, query)
        context |= _sweep_context(groups, chosen, query)
        context |= _history_context(chosen.group)

    return render_page(
        request,
        "catalog/operation.html",
        context,
        title=f"{operation.title} on {chosen.group.gpu_name}" if chosen and query.cohort else operation.title,
        description=_description(groups),
        canonical=_canonical(groups, query),
    )


def _as_gpu_slug(name: str | None) -> str | None:
    """The address may name a card as people write it: `?gpu=b200`."""
    if not name:
        return None
    card = card_named(name)
    return card.slug if card.known else name


def _description(groups: OperationGroups) -> str:
    """For a link preview: the best run of the chosen group, or else what the operation is."""
    operation, chosen = groups.operation, groups.chosen
    if not chosen or not chosen.best:
        return operation.manifest.metadata.get("description") or f"Benchmarks of {operation.title}."

    group, best = chosen.group, chosen.best
    result = f"{best.implementation_title}, {figure(best.value, group.unit)}"
    sentence = f"{chosen.contest.capitalize()} on {group.gpu_name} at {group.label}: {result}."
    return f"{sentence} {in_full(best.notices)}".strip()


def _canonical(groups: OperationGroups, query: OperationQuery) -> str:
    names_a_group = query.cohort or query.workload or query.gpu
    if groups.chosen and names_a_group and groups.is_as_requested:
        return groups.chosen.group.url
    return groups.operation.get_absolute_url()


def _groups_context(groups: OperationGroups, chosen: OperationGroup, query: OperationQuery) -> dict[str, Any]:
    best_on_each_gpu = groups.one_for_each_gpu(chosen)
    return {
        "group": chosen.group,
        "best_on_each_gpu": best_on_each_gpu,
        "has_several_gpus": len(best_on_each_gpu) > 1,
        "groups_page": groups.page(query.groups),
    }


def _sweep_context(groups: OperationGroups, chosen: OperationGroup, query: OperationQuery) -> dict[str, Any]:
    sweep = sweep_of(groups.rows, chosen, query.axis)
    if not sweep:
        return {"sweep": None}
    return {"sweep": sweep, "sweep_plot": sweep_plot(sweep, chosen.group), "sweep_table": sweep_table(sweep)}


def _history_context(group: GroupRow) -> dict[str, Any]:
    history = RECORD_HISTORY.rows(LONGEST_HISTORY, standing__group=group.key) if group.size > 1 else []
    return {
        "history": history,
        "history_has_more": len(history) == LONGEST_HISTORY,
        "history_plot": record_history_plot(history, group.unit),
    }
