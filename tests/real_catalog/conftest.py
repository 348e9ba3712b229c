import json
from compression import zstd

import pytest
from django.db import connection, transaction

from kernelindex_kit.importers.catalog import read_catalog
from runs.publishing.publish import publish


@pytest.fixture(scope="package", autouse=True)
def _real_catalog(export_file, django_db_setup, django_db_blocker):
    """Each test's own changes are rolled back, and at the end the whole export is."""
    with django_db_blocker.unblock(), transaction.atomic(), zstd.open(export_file, "rt") as lines:
        numbered_rows = enumerate(map(json.loads, lines), start=1)
        publish(read_catalog("export", numbered_rows).records)
        if connection.vendor == "postgresql":
            # Pages are read outside a load's planner settings, and after autovacuum. This transaction never ends.
            connection.cursor().execute("RESET ALL")
            connection.cursor().execute("ANALYZE")
        yield
        transaction.set_rollback(True)
