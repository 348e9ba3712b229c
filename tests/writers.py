"""Tests in which one thread waits for a lock that another holds in the database."""

from concurrent.futures import ThreadPoolExecutor

from django.db import connection

from backplane.waiting_writers import has_waiting_writers
from tests.servers import wait_for


def on_its_own_connection(function):
    """For a thread, whose connection would otherwise stay open."""
    try:
        return function()
    finally:
        connection.close()


def wait_for_a_waiting_writer():
    # Within one transaction, PostgreSQL would give the same answer every time.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(on_its_own_connection, lambda: wait_for(has_waiting_writers, 30)).result()
