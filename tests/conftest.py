import gc
from pathlib import Path
from unittest.mock import patch

import pytest
from django.test import TransactionTestCase
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import sync_playwright

from kernelindex.page_cache import pages
from runs.models import Run
from runs.publishing.publish import publish
from runs.search.spelling import learn
from runs.search.vocabulary import SPELLINGS
from runs.starter import starter_bundles
from tests.cached_reads import cached_pages_read_only_what_renews_them  # noqa: F401
from tests.emptying import make_emptier
from tests.live_workers import broker, use_broker, workers  # noqa: F401
from tests.needs import chromium_on_path
from tests.records import make_user
from tests.servers import Index

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Chromium is a process of its own, which pytest-socket cannot guard.
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
# With no GPU, emulating one is slower than drawing without it.
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    """The cycle collector would otherwise keep walking all that has been imported."""
    gc.freeze()
    gc.set_threshold(50_000, 20)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        # Publishing stores these when they are missing, which would be much of the cost of each test's first run.
        learn(SPELLINGS)
        empty = make_emptier()
    with patch.object(TransactionTestCase, "_fixture_teardown", lambda _: empty()):
        yield


@pytest.fixture(autouse=True)
def _empty_page_cache():
    pages.clear()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def export_file(shared):
    return next((shared / "data/catalog").glob("*.jsonl.zst"))


@pytest.fixture
def starter(db):
    """Publishes the starter records, and gives the eager run of KernelBench level 2 problem 57."""
    publish(starter_bundles())
    return Run.objects.whole().get(implementation__slug="kernelbench-l2-57-conv2d-relu-hardswish-torch")


@pytest.fixture
def user(db):
    return make_user("ada")


@pytest.fixture
def admin(db):
    return make_user("root", is_staff=True, is_superuser=True)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_on_path(), args=[ONLY_LOOPBACK, *NO_GPU])


@pytest.fixture
def open_page(browser):
    """Opens a page in a new browser profile: `open_page(live_server.url, java_script_enabled=False)`."""
    contexts = []

    def opened(base_url, **options):
        context = browser.new_context(base_url=base_url, **options)
        contexts.append(context)
        context.set_default_timeout(20_000)
        return context.new_page()

    yield opened
    for context in contexts:
        context.close()


@pytest.fixture
def index(tmp_path):
    """A whole index of its own, with no tables yet. `index.start()` runs `kernelindex serve`."""
    with Index(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def migrated_template(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("template")) as template:
        template.manage("migrate")
        yield template


@pytest.fixture
def migrated_index(index, migrated_template):
    """Gives `index` its tables, which are empty. Copying them saves the seconds that migrating takes."""
    index.copy_database_of(migrated_template)
