import os

import pytest

from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.manifest import RUN
from runs.models import Run
from runs.publishing.publish import publish

pytestmark = pytest.mark.django_db


@pytest.mark.one_setup
def test_the_exports_runs_have_pages_and_some_say_that_their_implementation_names_another_operation(client):
    """CRAWL=all opens every run's page. The default is every fifth."""
    if os.environ.get("CRAWL") == "all":
        stride, expected_mismatches = 1, 43
    else:
        stride, expected_mismatches = 5, 11
    run_ids = list(Run.objects.order_by("digest").values_list("pk", flat=True))
    mismatched = 0
    for run_id in run_ids[::stride]:
        page = client.get(f"/runs/{run_id}")
        assert page.status_code == 200
        mismatched += b"The implementation names another" in page.content
    assert len(run_ids) == 7857
    assert mismatched == expected_mismatches


def test_a_suites_figure_that_no_arithmetic_mean_allows_is_called_geometric_and_checked_as_that(client):
    suite = Run.objects.whole().get(pk="01a0032f-e6b6-7504-8a6c-73bfe168f748")
    page = client.get(suite.get_absolute_url()).text
    assert ("mean, inferred to be geometric" in page, "physical limit" in page) == (True, False)

    timing = {"primaryStatistic": "mean", "latencyNs": {"mean": 1000}}
    faster = RUN.build(suite.manifest.metadata, suite.manifest.spec | {"timing": timing})
    publish([Bundle(faster, suite.group.protocol.manifest, suite.group.environment.manifest)])
    assert "Beyond the physical limit" in client.get(f"/runs/{faster.digest}").text
