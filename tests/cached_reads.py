"""Holds every page that any test puts in the page cache to the models' `shown_on`."""

import re

import pytest
from django.apps import apps
from django.db import connection

from backplane.models import Stamp
from backplane.shown_on import shown_models
from kernelindex.page_cache import PageCache, PageCacheMiddleware

_TABLE = re.compile(r'(?:FROM|JOIN) "?(\w+)')


class StalePageRisk(AssertionError):
    pass


def check_reads(statements, stamps):
    """Each table that was read must renew one of the stamps that the page is kept under."""
    scopes = {scope.partition(":")[0] for scope in stamps}
    covered = {model._meta.db_table for model, pages in shown_models() if pages.scope in scopes}
    tables = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    read = {name for statement in statements for name in _TABLE.findall(statement)} & tables
    uncovered = read - covered - {Stamp._meta.db_table}
    if uncovered:
        raise StalePageRisk(
            f"A cached page read {sorted(uncovered)}, whose changes would leave it stale."
            " Correct the model's `shown_on`, or call `depends_on` or `do_not_cache` in the view."
        )


@pytest.fixture(scope="session", autouse=True)
def cached_pages_read_only_what_renews_them():
    answer, keep = PageCacheMiddleware.__call__, PageCache.put

    def noting_reads(middleware, request):
        # Each thread has a connection of its own.
        connection.statements_of_request = statements = []

        def note(execute, statement, *arguments):
            statements.append(statement)
            return execute(statement, *arguments)

        with connection.execute_wrapper(note):
            return answer(middleware, request)

    def checked(cache, key, page):
        check_reads(connection.statements_of_request, page.stamps)
        keep(cache, key, page)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PageCacheMiddleware, "__call__", noting_reads)
        patch.setattr(PageCache, "put", checked)
        yield
