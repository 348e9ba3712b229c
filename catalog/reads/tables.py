"""Long lists on the pages that `make bench` times, read into plain dataclasses with SQL that is compiled once.

Any other list is an ordinary queryset, cut into pages by `backplane.paging.page_of`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import lru_cache
from operator import itemgetter
from types import NoneType
from typing import Any, get_args, get_type_hints

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from backplane.paging import Filters, Key, Pager
from backplane.prepared import prepared

# Takes the values that the database returned for one row, and gives the value of one field.
type Reader = Callable[[Sequence[Any]], Any]


class ApiRow:
    """A dataclass that the API can return. Its fields are spelt in camelCase there."""

    __slots__ = ()
    __pydantic_config__ = ConfigDict(alias_generator=to_camel)


@dataclass(frozen=True)
class Column:
    """Marks a field that is read from a column of another name: `Annotated[int, Column("standing__rank")]`."""

    lookup: str


@dataclass(frozen=True)
class Nested:
    """Marks a field that is a dataclass itself: `Annotated[GroupRow, Nested("group")]`.

    Its columns are reached through `relation`. Without one, they are columns of the same model.
    """

    relation: str = ""


class Table[Row](Pager[Row]):
    """An ordered queryset and the dataclass that its rows become.

    Each field reads the column of its own name, unless it is marked with `Column` or `Nested`. A nested field that is
    declared with `| None` is None when its relation is empty.
    """

    def __init__(self, row_class: type[Row], queryset: QuerySet[Any]) -> None:
        super().__init__(queryset)
        columns: list[str] = []
        self._read_row = _row_reader(row_class, "", columns)
        self.values = self.queryset.values_list(*columns, *self.key_names)

    def read(self, filters: Filters, count: int, *, backwards: bool = False) -> list[tuple[Key, Row]]:
        statement = _compiled(self, tuple(filters), count, backwards)
        key_start = -len(self.key_names)
        return [(values[key_start:], self._read_row(values)) for values in statement(*filters.values())]

    def rows(self, count: int, **filters: object) -> list[Row]:
        """The first `count` rows. A filter whose value is None is left out."""
        given = {lookup: value for lookup, value in filters.items() if value is not None}
        return [row for _, row in self.read(given, count)]

    def first(self, **filters: object) -> Row | None:
        rows = self.rows(1, **filters)
        return rows[0] if rows else None


def constant(number: int) -> RawSQL:
    """A number written into the SQL. With a parameter, PostgreSQL would have to plan again to use a partial index."""
    return RawSQL(f"{number:d}", ())


@lru_cache(maxsize=512)
def _compiled(table: Table[Any], lookups: tuple[str, ...], count: int, backwards: bool) -> Callable[..., list[Any]]:
    ordered: QuerySet[Any] = table.values.reverse() if backwards else table.values

    def first_rows(*given: object) -> QuerySet[Any]:
        filters = dict(zip(lookups, given, strict=True))
        return ordered.filter(**filters)[:count]

    return prepared(first_rows, hide_values=True)


def _row_reader(row_class: Any, prefix: str, columns: list[str]) -> Reader:
    """Adds the columns that a dataclass needs to `columns`, and gives the function that builds it from their values.

    Every field has a reader that knows the position of its own column, so no order of fields can mix values up.
    """
    hints = get_type_hints(row_class, include_extras=True)
    readers = [_field_reader(field.name, hints[field.name], prefix, columns) for field in fields(row_class)]
    return lambda values: row_class(*[read(values) for read in readers])


def _field_reader(name: str, hint: Any, prefix: str, columns: list[str]) -> Reader:
    lookup = name
    for mark in getattr(hint, "__metadata__", ()):
        if isinstance(mark, Nested):
            relation = f"{mark.relation}__" if mark.relation else ""
            return _nested_reader(hint.__origin__, prefix + relation, columns)
        if isinstance(mark, Column):
            lookup = mark.lookup
    return _column_reader(prefix + lookup, columns)


def _column_reader(lookup: str, columns: list[str]) -> Reader:
    """Fields that read the same column share it."""
    if lookup not in columns:
        columns.append(lookup)
    return itemgetter(columns.index(lookup))


def _nested_reader(declared_type: Any, prefix: str, columns: list[str]) -> Reader:
    if is_dataclass(declared_type):
        return _row_reader(declared_type, prefix, columns)

    [row_class] = [option for option in get_args(declared_type) if option is not NoneType]
    read_primary_key = _column_reader(prefix + "pk", columns)
    read_row = _row_reader(row_class, prefix, columns)
    return lambda values: None if read_primary_key(values) is None else read_row(values)
