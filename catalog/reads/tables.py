"""Long tables, read a page at a time into plain rows, with their SQL compiled once."""

from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import lru_cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from backplane.paging import Filters, Key, Pager
from backplane.prepared import prepared

Row = TypeVar("Row")


class Camel:
    """A dataclass that the API can return. Its fields are spelt in camelCase there."""

    __slots__ = ()
    __pydantic_config__ = ConfigDict(alias_generator=to_camel)


class Table(Pager[Row]):
    """An ordered queryset and the dataclass that its rows become.

    A field reads the column of its own name, or the one in its `Annotated[..., "column"]`. A field that is a
    dataclass itself has a prefix there, and is None when its first column is.
    """

    def __init__(self, row: type[Row], queryset: QuerySet[Any]) -> None:
        super().__init__(queryset)
        columns: list[str] = []
        self._build = _builder(row, "", columns)
        self.values = self.queryset.values_list(*columns, *self.key_names)

    def read(self, filters: Filters, count: int, *, backwards: bool = False) -> list[tuple[Key, Row]]:
        statement = _compiled(self, tuple(filters), count, backwards)
        key = slice(-len(self.key_names), None)
        return [(values[key], self._build(values)) for values in statement(*filters.values())]

    def rows(self, count: int, **filters: object) -> list[Row]:
        """A filter whose value is None is left out."""
        given = {lookup: value for lookup, value in filters.items() if value is not None}
        return [row for _, row in self.read(given, count)]

    def first(self, **filters: object) -> Row | None:
        return next(iter(self.rows(1, **filters)), None)


def constant(number: int) -> RawSQL:
    """Written into the SQL. Given as a parameter, PostgreSQL could use a partial index only by planning each time."""
    return RawSQL(f"{number:d}", ())


@lru_cache(maxsize=512)
def _compiled(table: Table[Any], lookups: tuple[str, ...], count: int, backwards: bool) -> Callable[..., list[Any]]:
    values = table.values.reverse() if backwards else table.values
    return prepared(lambda *given: values.filter(**dict(zip(lookups, given, strict=True)))[:count], hide_values=True)


def _builder(row: Any, prefix: str, columns: list[str]) -> Callable[[Sequence[Any]], Any]:
    """Add the columns of `row` to `columns`, and give the function that makes one from their values."""
    own, parts = [], []
    bare = get_type_hints(row)
    for name, hint in get_type_hints(row, include_extras=True).items():
        if name not in row.__dataclass_fields__:
            continue
        column = prefix + next((note for note in getattr(hint, "__metadata__", ()) if isinstance(note, str)), name)
        kinds = get_args(bare[name]) if get_origin(bare[name]) in (Union, UnionType) else [bare[name]]
        if part := next(filter(is_dataclass, kinds), None):
            parts.append((part, column))
        elif parts:
            raise TypeError(f"{row.__name__}.{name} must be declared before the fields that are rows themselves.")
        else:
            own.append(column)
    start = len(columns)
    columns += own
    stop = len(columns)
    builders = [_builder(part, column, columns) for part, column in parts]
    if not builders:
        return lambda values: None if values[start] is None else row(*values[start:stop])
    return lambda values: row(*values[start:stop], *[build(values) for build in builders])
