"""The one way in which a list is cut into pages.

A page is named by its place: the sort key of the row that it follows or precedes. So an index finds any page as fast
as the first, and rows that arrive meanwhile do not shift it. A number is a place too, near the start of a list.
"""

import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import orjson
from django.core.exceptions import BadRequest, ValidationError
from django.db.models import F, Field, QuerySet
from django.http import Http404, HttpRequest

PAGE_SIZE = 25
FIRST = "1"
# To find a numbered page, the database has to step over every row before it.
MOST_ROWS_SKIPPED = 500

_NUMBER = re.compile(r"[1-9][0-9]{0,8}")
_PAST_THE_END = "The list ends before this page."
_NO_PLACE = "This address names no page of the list. Start from its first page."

type Key = tuple[Any, ...]
type Filters = Mapping[str, object]


class NoSuchPage(Http404):
    """Its text tells the reader why."""


@dataclass(frozen=True, slots=True)
class Page[Row]:
    """Some rows, and the places of the pages on either side, where there are any."""

    items: list[Row]
    previous: str | None
    next: str | None

    @classmethod
    def numbered(cls, items: list[Row], number: int, *, more: bool) -> Page[Row]:
        """For a list that is not read from an index, where no page costs more than another."""
        if number > 1 and not items:
            raise NoSuchPage(_PAST_THE_END)
        previous = str(number - 1) if number > 1 else None
        following = str(number + 1) if more else None
        return cls(items, previous, following)

    @classmethod
    def of(cls, rows: Sequence[Row], place: str | None, size: int = PAGE_SIZE) -> Page[Row]:
        """`rows` are the whole list."""
        number = page_number(place)
        end = number * size
        return cls.numbered(list(rows[end - size : end]), number, more=len(rows) > end)


def page_number(place: str | None) -> int:
    if not _NUMBER.fullmatch(place or FIRST):
        raise BadRequest(_NO_PLACE)
    return int(place or FIRST)


def page_of(request: HttpRequest, rows: QuerySet[Any], name: str = "page", size: int = PAGE_SIZE) -> Page[Any]:
    """The page of model instances that the query parameter `name` asks for."""
    return Pager[Any](rows).page(request.GET.get(name), size)


class Pager[Row]:
    """A queryset, ordered by the names of fields or annotations that are never null and together are unique.

    Give it an index on its filters and then that order.
    """

    def __init__(self, queryset: QuerySet[Any]) -> None:
        order = [str(name) for name in queryset.query.order_by]
        if not order:
            raise ValueError("A list that is paged needs an order_by().")
        # Each column of the order is selected under a name of its own, so that a row's key can be read from the row.
        self.key_names = [f"sort_key_{index}" for index in range(len(order))]
        self._descending = [name.startswith("-") for name in order]
        columns = {}
        order_by_keys = []
        for key_name, name in zip(self.key_names, order, strict=True):
            columns[key_name] = F(name.removeprefix("-"))
            order_by_keys.append(f"-{key_name}" if name.startswith("-") else key_name)
        self.queryset = queryset.annotate(**columns).order_by(*order_by_keys)

    def read(self, filters: Filters, count: int, *, backwards: bool = False) -> list[tuple[Key, Row]]:
        """The first rows that pass the filters, or the last ones in reverse, each with its key."""
        rows = self.queryset.reverse() if backwards else self.queryset
        found = []
        for row in rows.filter(**filters)[:count]:
            key = tuple(getattr(row, name) for name in self.key_names)
            found.append((key, row))
        return found

    def page(self, place: str | None, size: int = PAGE_SIZE, **filters: object) -> Page[Row]:
        """A filter whose value is None is left out."""
        given = {lookup: value for lookup, value in filters.items() if value is not None}
        if not place or place == FIRST:
            return self._first_page(given, size)
        side, _, encoded = place.partition(".")
        if side == "before":
            return self._page_before(self._decoded(encoded), given, size)
        if side == "after":
            return self._page_after(self._decoded(encoded), given, size)
        key = self._key_before(page_number(place), size, given)
        return self._page_after(key, given, size)

    def _first_page(self, filters: Filters, size: int) -> Page[Row]:
        # One row more than a page shows whether another page follows.
        found = self.read(filters, size + 1)
        return _page(found[:size], earlier=False, later=len(found) > size)

    def _page_after(self, key: Key, filters: Filters, size: int) -> Page[Row]:
        found = self._beyond(key, filters, size + 1)
        if not found:
            raise NoSuchPage(_PAST_THE_END)
        return _page(found[:size], earlier=True, later=len(found) > size)

    def _page_before(self, key: Key, filters: Filters, size: int) -> Page[Row]:
        nearest_first = self._beyond(key, filters, size + 1, backwards=True)
        if len(nearest_first) <= size:
            return self._first_page(filters, size)
        found = list(reversed(nearest_first[:size]))
        return _page(found, earlier=True, later=True)

    def place_of(self, pk: object, size: int, **filters: object) -> str:
        """The place of a page that has this row a fifth of the way down. Without the row, the first page's."""
        found = self.read({**filters, "pk": pk}, 1)
        if not found:
            return FIRST
        [(key, _)] = found
        earlier = self._beyond(key, filters, size, backwards=True)
        if len(earlier) < size:
            return FIRST
        key_above_the_page, _ = earlier[size // 5]
        return place_after(key_above_the_page)

    def places(self, size: int) -> Iterator[str]:
        """The place of every page, for a list that is ordered by one column."""
        [name] = self.key_names
        keys = self.queryset.values_list(name)
        yield FIRST
        rest = keys
        while True:
            # The last row of a page, and the first of the next.
            boundary = list(rest[size - 1 : size + 1])
            if len(boundary) < 2:
                return
            last_key = boundary[0]
            yield place_after(last_key)
            rest = keys.filter(**{self._past(0, backwards=False): last_key[0]})

    def _beyond(self, key: Key, filters: Filters, count: int, *, backwards: bool = False) -> list[tuple[Key, Row]]:
        """The rows past a key: first those that differ from it only in the last column, and so on outwards.

        Each step is one seek in an index. A single condition with ORs would step over all the rows that tie with the
        key, and a comparison of rows cannot mix ascending and descending columns.
        """
        found: list[tuple[Key, Row]] = []
        for column in reversed(range(len(key))):
            tied = dict(zip(self.key_names[:column], key, strict=False))
            past = {self._past(column, backwards=backwards): key[column]}
            found += self.read({**filters, **tied, **past}, count, backwards=backwards)
            if len(found) >= count:
                break
        return found

    def _past(self, column: int, *, backwards: bool) -> str:
        """The lookup for the rows that come after a value in this column, or before it."""
        comparison = "gt" if self._descending[column] == backwards else "lt"
        return f"{self.key_names[column]}__{comparison}"

    def _key_before(self, number: int, size: int, filters: Filters) -> Key:
        skipped = (number - 1) * size
        if skipped > MOST_ROWS_SKIPPED:
            last = MOST_ROWS_SKIPPED // size + 1
            # A 404 would tell a program that counts pages that it had read the whole list.
            raise BadRequest(f"Page numbers stop at {last}. To go further, follow the link from each page to the next.")
        keys = self.queryset.filter(**filters).values_list(*self.key_names)
        found = list(keys[skipped - 1 : skipped])
        if not found:
            raise NoSuchPage(_PAST_THE_END)
        return tuple(found[0])

    def _decoded(self, encoded: str) -> Key:
        fields = [self.queryset.query.annotations[name].output_field for name in self.key_names]
        try:
            texts = orjson.loads(urlsafe_b64decode(f"{encoded}=="))
            return tuple(_value(field, text) for field, text in zip(fields, texts, strict=True))
        except ValueError, TypeError, OverflowError, ValidationError:
            raise BadRequest(_NO_PLACE) from None


def _value(field: Field[Any, Any], text: object) -> object:
    """One column of a key, from an address that anyone may have written."""
    if not isinstance(text, str) or "\0" in text:
        raise ValueError(text)
    value = field.to_python(text)
    if isinstance(value, int) and abs(value) >= 2**63:
        raise OverflowError(text)
    return value.astimezone(UTC) if isinstance(value, datetime) else value


def place_after(key: Key) -> str:
    return _place("after", key)


def _place(side: str, key: Key) -> str:
    encoded = urlsafe_b64encode(orjson.dumps([str(value) for value in key]))
    return f"{side}.{encoded.decode().rstrip('=')}"


def _page[Row](found: list[tuple[Key, Row]], *, earlier: bool, later: bool) -> Page[Row]:
    keys = [key for key, _ in found]
    previous = _place("before", keys[0]) if earlier else None
    following = place_after(keys[-1]) if later else None
    return Page([row for _, row in found], previous, following)
