"""Prometheus metrics: requests, counted by each web process, and queues, read from the database."""

import os
from collections.abc import Iterator
from functools import cache

from django.conf import settings
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from accounts.models import Mail
from backplane.refusal import Refusal
from reruns.models import Rerun, Runner

_requests = Histogram(
    "kernelindex_request_seconds",
    "Time to answer a request",
    ["route", "status"],
    buckets=(0.001, 0.005, 0.01, 0.025, 0.1, 0.3, 1, 5),
    registry=None,
)
# Looking up a series by its labels takes a lock, so it is done once for each.
_series = cache(_requests.labels)


def count_request(route: str, status: int, seconds: float) -> None:
    _series(route, status).observe(seconds)


class Queues(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily("kernelindex_mail_waiting", "Messages not yet sent", Mail.objects.count())
        yield GaugeMetricFamily("kernelindex_runners_online", "Runners heard from", Runner.objects.online().count())
        labels = ["state", "hardware"]
        reruns = GaugeMetricFamily("kernelindex_reruns", "Open reruns", labels=labels)
        ages = GaugeMetricFamily("kernelindex_rerun_oldest_seconds", "Age of the oldest open rerun", labels=labels)
        queues = Rerun.objects.open().values_list(*labels).annotate(Count("pk"), Min("requested_at"))
        for state, hardware, count, oldest in queues:
            age = timezone.now() - oldest
            reruns.add_metric([state, hardware], count)
            ages.add_metric([state, hardware], age.total_seconds())
        yield reruns
        yield ages


def _may_read(request: HttpRequest) -> bool:
    token = settings.METRICS_TOKEN
    if token:
        return constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")
    from_here = request.META["REMOTE_ADDR"] in settings.LOOPBACK and "X-Forwarded-For" not in request.headers
    return from_here and not settings.PRODUCTION


@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not _may_read(request):
        raise Refusal("Metrics need the bearer token that KERNELINDEX_METRICS_TOKEN sets.", status=403)
    registry = CollectorRegistry()
    registry.register(Queues())
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        # `serve` sets it. This adds up the counts of all the web processes.
        registry.register(MultiProcessCollector(None))  # type: ignore[no-untyped-call]
    else:
        registry.register(_requests)
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)
