import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from accounts.models import Scope
from accounts.tokens import create_token
from kernelindex.api import api
from kernelindex.wsgi import application
from runs.publishing.corrections import retract_run
from tests.records import make_run

pytestmark = pytest.mark.django_db
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
OPERATIONS = [(method, path) for path, methods in api.get_openapi_schema()["paths"].items() for method in methods]


def test_a_run_is_found_by_id_or_digest_with_all_that_a_citation_rests_on(client, starter):
    reply = client.get(f"/api/v1/runs/{starter.digest}").json()
    assert reply == client.get(f"/api/v1/runs/{str(starter.id).upper()}").json()
    assert reply["run"].items() >= {"id": str(starter.id), "observedAt": "2026-03-05T08:38:15.000Z"}.items()
    assert (
        reply["primary"].items() >= {"metric": "latency", "unit": "ns", "statistic": "mean", "value": 2990000}.items()
    )
    assert (
        reply["cohort"].items() >= {"comparisonKey": starter.group_id, "rank": 2, "size": 2, "eligible": True}.items()
    )
    assert (reply["evidence"], reply["attestations"]) == ("reported", [])
    assert reply["manifest"]["run"] == starter.manifest.document


def test_a_retraction_shows_in_the_run_and_in_its_group(client, starter, admin):
    retract_run(run=starter, actor=admin, reason="Mistimed.")
    reply = client.get(f"/api/v1/runs/{starter.id}").json()
    assert reply["lifecycle"]["retracted"]["reason"] == "Mistimed."
    assert reply["cohort"].items() >= {"rank": None, "eligible": False, "ineligibleReasons": ["retracted"]}.items()
    (unranked,) = client.get(f"/api/v1/groups/{starter.group_id}/unranked").json()["items"]
    assert (unranked["id"], unranked["ineligibleReasons"]) == (str(starter.id), ["retracted"])


def test_a_ranking_refuses_a_baseline_from_another_group(client):
    run, stranger = make_run(), make_run(size=8)
    response = client.get(f"/api/v1/groups/{run.group_id}/ranking", {"baseline": stranger.id})
    assert (response.status_code, response.json()["detail"]) == (400, "The baseline is not a ranked run of this group.")


@pytest.mark.parametrize(
    ("method", "path", "status", "cause"),
    [
        ("get", "/runs/unknown", 404, "No run"),
        ("get", "/nowhere", 404, "nothing"),
        ("get", "/runs?limit=0", 400, "limit: "),
        ("delete", "/runs", 405, "GET"),
        ("post", "/runs/unknown/reports", 401, "token"),
    ],
)
def test_every_error_is_a_problem_that_names_its_cause(client, method, path, status, cause):
    response = getattr(client, method)(f"/api/v1{path}")
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_other_sites_may_read_but_not_write(client):
    first, cached = client.get("/api/v1/totals"), client.get("/api/v1/totals")
    for response in (first, cached, client.get("/api/v1/runs/unknown"), client.options("/api/v1/totals")):
        assert response["Access-Control-Allow-Origin"] == "*"
    assert "Authorization" not in client.options("/api/v1/runs/unknown/reports")["Access-Control-Allow-Headers"]


def test_the_reference_page_has_every_operation(client):
    text = client.get("/api/v1/docs").text
    assert all(f"<b>{method.upper()}</b> {path}</code>" in text for method, path in OPERATIONS)


@pytest.fixture
def schema(db):
    """As Django's own test client does, this keeps a request from closing the test's connection."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/v1/openapi.json", application)
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_request_gets_a_5xx_or_a_reply_off_the_schema(schema, starter, user, method, path):
    headers = {"Authorization": f"Bearer {create_token(user=user, name='test', scopes=Scope.values)}"}
    # schemathesis does not unpack what a WSGI application has compressed.
    headers["Accept-Encoding"] = "identity"
    group, code = starter.group, starter.implementation
    slugs = {
        "runs": str(starter.id),
        "groups": group.key,
        "operations": group.operation.slug,
        "implementations": code.slug,
        "projects": code.project_id,
        "gpus": group.gpu_id,
        "sources": starter.source_id,
    }
    queries = {"compare": {"run": [str(run.id) for run in group.runs.all()]}, "groups": {"gpu": group.gpu_id}}
    operation, resource = schema[path][method], path.split("/")[3]
    modes = schemathesis.GenerationMode

    @given(operation.as_strategy(modes.POSITIVE) | operation.as_strategy(modes.NEGATIVE), st.integers(0, 2))
    @settings(max_examples=25, suppress_health_check=[*HealthCheck])
    def check(case, realism):
        # Made-up slugs reach little but the 404, so most cases name a record that exists.
        if realism and case.path_parameters and resource in slugs:
            case.path_parameters[next(iter(case.path_parameters))] = slugs[resource]
        if realism == 2:
            case.query = queries.get(resource, {"q": "conv"})
        case.call_and_validate(headers=headers, checks=CHECKS)

    check()
