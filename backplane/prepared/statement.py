"""One queryset, compiled with placeholders. This is the only module that relies on the inside of Django's ORM."""

import re
from collections.abc import Callable, Sequence
from datetime import date, time
from typing import Any, NoReturn

from django.core.exceptions import EmptyResultSet, ValidationError
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet

from backplane.prepared.arguments import CannotPrepare, Placeholder, Slot, as_stored, sample_of

type Builder = Callable[..., QuerySet[Any, Any]]

# All of a statement but its parameters and parentheses, in which placeholders and values may differ.
_SQL_WORD = re.compile(r'"[^"]+"|[A-Z]+|[0-9]+|[<>]=?')
_HIDDEN_SLOT = "(SELECT %s)"
# SQLite's form of a date or a time of day.
_STORED_TIME = re.compile(r"\d{4}-\d\d-\d\d\b.*|\d\d:\d\d:\d\d\b.*")
_BEFORE_1970 = re.compile(r"(0\d|1[0-8])\d\d-|19[0-6]\d-")


class Statement:
    def __init__(self, build: Builder, kinds: Sequence[type], *, hide_values: bool) -> None:
        """`kinds` are the types of the arguments."""
        self._build = build
        self._samples = [sample_of(kind, index) for index, kind in enumerate(kinds)]
        placeholders = [Placeholder(Slot(index, hidden=hide_values)) for index in range(len(kinds))]
        self._queryset, compiler, self._sql, self._params = _compile(build, placeholders)
        self._check_params()

        columns = [column for column, *_ in compiler.select[: compiler.col_count]]
        converters = compiler.get_converters(columns)
        self._compiler = _copy_with(compiler, get_converters=lambda _: converters)

    def rows(self, arguments: Sequence[object]) -> list[Any]:
        """Django reads the rows as usual, from copies of the queryset and its compiler that have the SQL ready."""
        connection = connections[DEFAULT_DB_ALIAS]
        params = self._params_with(arguments, connection)
        compiler = _copy_with(self._compiler, connection=connection, as_sql=lambda: (self._sql, params))
        query = _copy_with(self._queryset.query, get_compiler=lambda *_, **__: compiler)
        queryset = _copy_with(self._queryset, _query=query)
        return list(queryset._iterable_class(queryset))

    def check_against_ordinary_query(self) -> None:
        """Build the queryset afresh from sample values, and require the same statement."""
        _, _, sql, params = _compile(self._build, self._samples)
        if _words(sql) != _words(self._sql):
            raise CannotPrepare("its builder gives other SQL for values than for placeholders")
        own_params = self._params_with(self._samples, connections[DEFAULT_DB_ALIAS])
        if _without_booleans(params) != _without_booleans(own_params):
            raise CannotPrepare("its builder computes a value afresh, or an argument is not of its column's type")

    def _check_params(self) -> None:
        used = {param.index for param in self._params if isinstance(param, Slot)}
        if len(used) < len(self._samples):
            raise CannotPrepare("one of its arguments reaches no filter")
        # Today's date is the same in two builds, so comparing them would not show it.
        if any(map(_could_be_from_the_clock, self._params)):
            raise CannotPrepare("a time in its builder would keep its first value, so pass it as an argument")

    def _params_with(self, arguments: Sequence[object], connection: Any) -> list[object]:
        values = [as_stored(argument, connection) for argument in arguments]
        return [values[param.index] if isinstance(param, Slot) else param for param in self._params]


def _compile(build: Builder, arguments: Sequence[object]) -> tuple[Any, Any, str, Sequence[Any]]:
    """The queryset, its compiler, its SQL and its parameters."""
    try:
        with connections[DEFAULT_DB_ALIAS].execute_wrapper(_refuse_query):
            queryset: Any = build(*arguments)
        if not isinstance(queryset, QuerySet):
            raise CannotPrepare("its builder must return a queryset")
        if getattr(queryset, "_prefetch_related_lookups") or getattr(queryset, "_known_related_objects"):  # noqa: B009
            raise CannotPrepare("it can neither prefetch nor keep a related object")
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, params = compiler.as_sql()
    except EmptyResultSet:
        raise CannotPrepare("it can match nothing, as with an empty list") from None
    except CannotPrepare:
        raise
    except (AttributeError, TypeError, ValueError, ValidationError) as error:
        raise CannotPrepare(f"its builder must pass each argument, unchanged, to a filter ({error})") from error
    return queryset, compiler, sql, params


def _refuse_query(*_: object) -> NoReturn:
    raise CannotPrepare("its builder runs a query, whose answer would be kept for good")


def _words(sql: str) -> list[str]:
    return _SQL_WORD.findall(sql.replace(_HIDDEN_SLOT, "%s"))


def _without_booleans(params: Sequence[object]) -> list[object]:
    """An ordinary filter for True is the bare column, with no parameter."""
    return [param for param in params if not isinstance(param, bool)]


def _could_be_from_the_clock(param: object) -> bool:
    """A time before 1970 is a constant that stands for "never"."""
    is_time = isinstance(param, date | time) or (isinstance(param, str) and _STORED_TIME.fullmatch(param))
    return bool(is_time) and not _BEFORE_1970.match(str(param))


def _copy_with[T](original: T, **attributes: Any) -> T:
    """A shallow copy. `copy.copy` would pickle a queryset, which runs it."""
    twin = object.__new__(type(original))
    twin.__dict__ = {**original.__dict__, **attributes}
    return twin
