from types import SimpleNamespace

import pynvml
import pytest

from reruns.invitations import invite_runner
from tests.kit.runner.front import tls_front


@pytest.fixture
def front(live_server, tmp_path, settings):
    with tls_front(live_server.url, tmp_path) as proxy:
        settings.SITE_URL = proxy.url
        yield proxy


@pytest.fixture
def link(front, admin):
    return invite_runner(operator="Example Lab", actor=admin, reason="Known to us")[1]


@pytest.fixture
def gpu(monkeypatch):
    """A stand-in for NVIDIA's management library. Set what it reads, or an error for it to raise."""
    card = SimpleNamespace(busy_percent=0, computing=[], drawing=[], error=None)

    def listed(pids):
        if card.error:
            raise pynvml.NVMLError(card.error)
        return [SimpleNamespace(pid=pid) for pid in pids]

    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", lambda _: SimpleNamespace(gpu=card.busy_percent))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", lambda _: listed(card.computing))
    monkeypatch.setattr(pynvml, "nvmlDeviceGetGraphicsRunningProcesses", lambda _: listed(card.drawing))
    return card
