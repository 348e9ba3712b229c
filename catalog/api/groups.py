"""Comparison groups, their rankings and their record times."""

from dataclasses import dataclass

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest
from ninja import Query, Router

from backplane.stamps import cacheable
from catalog.api.directories import PageQuery
from catalog.api.paging import Limited, list_of, page_reply
from catalog.parameters import OnGpu, RankingFilters, ShortText
from catalog.reads.directories import operation_or_404
from catalog.reads.filters import WORKLOAD_DIGESTS, gpu_slug
from catalog.reads.groups import GROUPS, RECORD_TIMES, GroupWithBest, RecordTime
from catalog.reads.ranking import RankedRun, ranking_of
from catalog.reads.runs import RECORD_HISTORY, UNRANKED, RunRow
from runs.models import Workload

router = Router(by_alias=True, tags=["catalog"])


class RecordsQuery(OnGpu, Limited):
    pass


class GroupsQuery(RecordsQuery):
    operation: ShortText | None = None
    workload: ShortText | None = None


class RankingQuery(RankingFilters, Limited):
    pass


@dataclass(slots=True)
class GroupReply(GroupWithBest):
    workload: dict[str, object]


@router.get("/groups", response=list_of(GroupWithBest))
@cacheable
def list_groups(request: HttpRequest, query: Query[GroupsQuery]) -> object:
    """Comparison groups with their best runs, the largest first. Give an operation's or a GPU's slug, or both."""
    if not (query.operation or query.gpu or query.workload):
        raise BadRequest("Name an operation, a gpu or a workload.")
    page = GROUPS.page(
        query.page,
        query.limit,
        operation=operation_or_404(query.operation).digest if query.operation else None,
        gpu=gpu_slug(query.gpu),
        workload=WORKLOAD_DIGESTS.checked(query.workload),
    )
    return page_reply(request, page)


@router.get("/groups/{key}", response=GroupReply)
@cacheable
def get_group(request: HttpRequest, key: str) -> GroupReply:
    """One comparison group, by its comparison key, with its workload's manifest."""
    row = _group_or_404(key)
    workload = Workload.objects.get(pk=row.group.workload)
    return GroupReply(row.group, row.best, workload.manifest.document)


@router.get("/groups/{key}/ranking", response=list_of(RankedRun))
@cacheable
def get_ranking(request: HttpRequest, key: str, query: Query[RankingQuery]) -> object:
    """A group's entries, best first, each with its ratio to the baseline."""
    ranking = ranking_of(_group_or_404(key), query, query.limit)
    baseline_id = ranking.baseline.id if ranking.baseline else None
    if query.baseline and query.baseline != baseline_id:
        raise BadRequest("The baseline is not a ranked run of this group.")
    return page_reply(request, ranking.page)


@router.get("/groups/{key}/unranked", response=list_of(RunRow))
@cacheable
def list_unranked(request: HttpRequest, key: str, query: Query[PageQuery]) -> object:
    """A group's runs that are not ranked, with their reasons. The last published is first."""
    group = _group_or_404(key).group
    return page_reply(request, UNRANKED.page(query.page, query.limit, standing__group=group.key))


@router.get("/groups/{key}/records", response=list_of(RunRow))
@cacheable
def list_record_history(request: HttpRequest, key: str, query: Query[PageQuery]) -> object:
    """The runs that led a group when they were observed, the newest first."""
    group = _group_or_404(key).group
    return page_reply(request, RECORD_HISTORY.page(query.page, query.limit, standing__group=group.key))


@router.get("/records", response=list_of(RecordTime))
@cacheable
def list_records(request: HttpRequest, query: Query[RecordsQuery]) -> object:
    """Who holds each group in which one kernel has beaten another, and who held it before. Newest first."""
    return page_reply(request, RECORD_TIMES.page(query.page, query.limit, gpu=gpu_slug(query.gpu)))


def _group_or_404(key: str) -> GroupWithBest:
    row = GROUPS.first(key=key.lower())
    if not row:
        raise Http404("No comparison group has this key.")
    return row
