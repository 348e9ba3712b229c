"""Fixtures for real workers that serve the tests' live server, through a real broker."""

import os

import pytest
from celery import Celery

from backplane import wakeups
from kernelindex_kit.broker.settings import broker_settings
from tests.kit.runner.machines import Workers
from tests.servers import Redis


@pytest.fixture
def use_broker(monkeypatch):
    """Points the index at a broker, and gives its address."""

    def use(url):
        monkeypatch.setattr(wakeups, "current_app", Celery(set_as_current=False, changes=broker_settings(url)))
        return url

    return use


@pytest.fixture
def broker(use_broker, tmp_path):
    if not os.environ.get("REDIS_URL"):
        yield use_broker(f"filesystem://{tmp_path / 'queue'}")
        return
    server = Redis().start()
    yield use_broker(server.url)
    server.stop()


@pytest.fixture
def workers(live_server, tmp_path, broker):
    with Workers(tmp_path, live_server.url) as started:
        yield started
