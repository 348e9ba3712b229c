"""The paged lists on a person's pages."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

from backplane.paging import Page, page_of

PER_PAGE = 10
_RELATED_TO_A_RUN = ("group__operation", "group__gpu", "implementation", "standing")
_MANIFESTS_OF_A_RUN = ("text", "group__operation__text", "implementation__text")


def pages_of(request: HttpRequest, **lists: QuerySet[Any]) -> dict[str, Page[Any]]:
    """One page of each list. The query parameter that has the list's name says which page."""
    return {name: page_of(request, rows, name, PER_PAGE) for name, rows in lists.items()}


def with_run_titles(rows: QuerySet[Any], *, prefix: str = "run__") -> QuerySet[Any]:
    """Fetch what the title and standing of each row's run need. Where the rows are runs, `prefix` is empty."""
    related = [prefix + name for name in _RELATED_TO_A_RUN]
    manifests = [prefix + name for name in _MANIFESTS_OF_A_RUN]
    return rows.select_related(*related).defer(*manifests)
