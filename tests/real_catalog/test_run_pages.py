import pytest

from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.manifest import RUN
from runs.models import Run
from runs.publishing.publish import publish

pytestmark = pytest.mark.django_db


@pytest.mark.one_setup
def test_every_run_of_the_export_has_a_page(client):
    mismatched = 0
    for run_id in Run.objects.values_list("pk", flat=True):
        page = client.get(f"/runs/{run_id}")
        assert page.status_code == 200
        mismatched += b"The implementation names another" in page.content
    assert (Run.objects.count(), mismatched) == (7857, 43)


def test_a_suites_figure_that_no_arithmetic_mean_allows_is_called_geometric_and_checked_as_that(client):
    suite = Run.objects.whole().get(pk="01a0032f-e6b6-7504-8a6c-73bfe168f748")
    page = client.get(suite.get_absolute_url()).text
    assert ("mean, inferred to be geometric" in page, "physical limit" in page) == (True, False)

    timing = {"primaryStatistic": "mean", "latencyNs": {"mean": 1000}}
    faster = RUN.build(suite.manifest.metadata, suite.manifest.spec | {"timing": timing})
    publish([Bundle(faster, suite.group.protocol.manifest, suite.group.environment.manifest)])
    assert "Beyond the physical limit" in client.get(f"/runs/{faster.digest}").text
