"""Calling a prepared query: a statement is compiled and checked for each combination of argument types."""

import time
from collections.abc import Callable, Collection, Hashable
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet

from backplane.prepared.arguments import CannotPrepare
from backplane.prepared.statement import Builder, Statement

# A builder may read something that changes slowly, such as a global. This is how long that can go unnoticed.
RECHECK_SECONDS = 60
# Padding doubles a list at most, which keeps it within either database's limit on parameters.
MOST_KEYS = 2**14
# One statement then serves a page of search results, however few they are.
_SHORTEST_LIST = 16


class _PreparedQuery[Row]:
    def __init__(self, build: Builder, *, hide_values: bool) -> None:
        self._build = build
        self._hide_values = hide_values
        # By the types of the arguments, a statement and when it is next to be checked.
        self._statements: dict[tuple[type, ...], tuple[Statement, float]] = {}

    def __call__(self, *arguments: object) -> list[Row]:
        kinds = tuple(map(type, arguments))
        statement, check_at = self._statements.get(kinds, (None, 0))
        if statement is None or time.monotonic() >= check_at:
            statement = self._checked(statement, kinds)
        return statement.rows(arguments)

    def _checked(self, statement: Statement | None, kinds: tuple[type, ...]) -> Statement:
        try:
            statement = statement or Statement(self._build, kinds, hide_values=self._hide_values)
            statement.check_against_ordinary_query()
        except CannotPrepare as error:
            raise CannotPrepare(f"This query cannot be prepared: {error}.") from error
        self._statements[kinds] = (statement, time.monotonic() + RECHECK_SECONDS)
        return statement


def prepared[Row](build: Callable[..., QuerySet[Any, Row]], *, hide_values: bool = False) -> Callable[..., list[Row]]:
    """Turn a function that builds a queryset into one that returns its rows.

    `hide_values` keeps PostgreSQL's planner from seeing the arguments. It reuses a plan only if seeing them never gives
    it a cheaper one, and planning many joins again for each page takes longer than running them.
    """
    return _PreparedQuery[Row](build, hide_values=hide_values)


def rows_among(build: Builder, keys: Collection[Any], *fixed: Hashable) -> list[Any]:
    """The rows of `build(keys, *fixed)`, which passes `keys` to an `__in` filter. No keys give no rows.

    `build` must be a function of a module, as its statements are kept under it. Each value of `fixed` gets statements
    of its own, so `build` may branch on those.
    """
    listed = list(keys)
    if not listed:
        return []
    if "<" in build.__qualname__:
        raise CannotPrepare("`rows_among` takes a function of a module, and neither a lambda nor a closure.")
    if len(listed) > MOST_KEYS:
        raise CannotPrepare(f"`rows_among` takes at most {MOST_KEYS} keys. Use `__among` in an ordinary queryset.")
    # Each length needs a statement of its own, so the list is filled up to one of a few lengths.
    next_power_of_two = 1 << (len(listed) - 1).bit_length()
    padded_length = max(_SHORTEST_LIST, next_power_of_two)
    padding = [listed[0]] * (padded_length - len(listed))
    return _prepared_for(build, fixed)(*listed, *padding)


@lru_cache(maxsize=128)
def _prepared_for(build: Builder, fixed: tuple[Hashable, ...]) -> Callable[..., list[Any]]:
    return prepared(lambda *keys: build(list(keys), *fixed))
