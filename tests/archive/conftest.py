import pytest

from archive import syncing


@pytest.fixture(autouse=True)
def _no_public_addresses(monkeypatch, settings, tmp_path):
    settings.SYNC_DIR = tmp_path / "sync"
    for name, upstream in syncing.UPSTREAMS.items():
        monkeypatch.setitem(syncing.UPSTREAMS, name, upstream._replace(address="/nowhere"))
