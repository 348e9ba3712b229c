"""How the lists of the moderation screens are counted and filtered."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

MOST_LISTED = 5000


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Stops counting at `MOST_LISTED`. Counting a million rows would take longer than all the rest of the page."""

    @cached_property
    def count(self) -> int:
        unordered = self.object_list.values("pk").order_by()  # type: ignore[attr-defined]
        return int(unordered[:MOST_LISTED].count())

    @property
    def is_capped(self) -> bool:
        return self.count == MOST_LISTED


class QueueFilter(admin.SimpleListFilter):
    """Shows one of the front page's queues as a list, where many rows can be decided at once."""

    title = "queue"
    parameter_name = "queue"

    def lookups(self, request: HttpRequest, screen: Any) -> list[tuple[str, str]]:
        # Django passes the screen to this method, and not to `queryset`.
        self.waiting = screen.waiting()
        return [("waiting", "Waiting, oldest first")]

    def queryset(self, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        if self.value():
            return rows.filter(pk__in=self.waiting.values("pk"))
        return rows
