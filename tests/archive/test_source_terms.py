import json
from dataclasses import replace
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import transaction

from archive.auditing import Audit
from kernelindex_kit.records.entries import LicenseEntry
from kernelindex_kit.records.manifest import IMPLEMENTATION, RUN
from runs.models import Group, Implementation, Run, Source
from runs.publishing.publish import publish
from tests.archive.catalogs import export_of, rows_here, table
from tests.records import make_bundle

pytestmark = pytest.mark.django_db

SLUG = "acme-bench"
TERMS = {"url": "https://example.org/acme", "license": "BSD-2-Clause", "attribution": "Acme <Kernels> Inc."}
CODE_LICENSE = "LicenseRef-Acme-1.0"


def unlicensed(bundle):
    code = IMPLEMENTATION.build(bundle.implementation.metadata, bundle.implementation.spec | {"licensing": {}})
    run = RUN.build(bundle.run.metadata, bundle.run.spec | {"implementationDigest": code.digest})
    return replace(bundle, implementation=code, run=run)


@pytest.fixture
def rows(tmp_path):
    """One run as kernelindex.com exports it: terms under `policy`, and artifacts with a licence but no text."""
    ours = export_of([unlicensed(make_bundle(source=SLUG, code="pass"))], tmp_path / "ours.jsonl")
    lines = [json.loads(line) for line in ours.read_text().splitlines()]
    (artifact,) = table(lines, "artifacts")
    return [
        {"table": "sources", "row": {"id": SLUG, "slug": SLUG, "name": "Acme Bench", "policy": dict(TERMS)}},
        {"table": "sources", "row": {"id": "8", "slug": "no-runs", "name": "No runs", "policy": None}},
        *(line for line in lines if line["table"] not in ("export", "sources", "artifacts", "end")),
        {"table": "artifacts", "row": {"contentDigest": artifact["contentDigest"], "license": CODE_LICENSE}},
    ]


@pytest.fixture
def ingest(tmp_path):
    def ingested(rows):
        path = tmp_path / "export.jsonl"
        path.write_text("\n".join(map(json.dumps, rows)))
        call_command("ingest", path)

    return ingested


def test_a_source_that_the_index_has_never_heard_of_shows_its_terms(rows, ingest, client):
    ingest(rows)
    run = Run.objects.get()
    for address in (f"/runs/{run.pk}", f"/sources/{SLUG}", "/sources"):
        page = client.get(address).text
        assert "Acme Bench" in page, address
        assert "BSD-2-Clause" in page, address
    assert "Acme &lt;Kernels&gt; Inc." in client.get(f"/sources/{SLUG}").text
    assert TERMS["attribution"] in client.get(f"/runs/{run.pk}/cite.ris").text
    stated = client.get(f"/api/v1/runs/{run.pk}").json()["source"]
    assert [stated[key] for key in ("name", "license", "attribution")] == [
        "Acme Bench",
        "BSD-2-Clause",
        TERMS["attribution"],
    ]
    assert list(Source.objects.values_list("slug", "trusted")) == [(SLUG, False)]


def test_terms_and_code_licences_pass_on_through_our_own_export(rows, ingest):
    with transaction.atomic():
        ingest(rows)
        exported = rows_here()
        transaction.set_rollback(True)
    ingest(exported[:-1])
    assert table(rows_here(), "sources") == [{"id": SLUG, "slug": SLUG, "name": "Acme Bench", **TERMS}]
    assert Implementation.objects.get().license == CODE_LICENSE


def test_a_later_export_gives_terms_to_a_held_source_and_a_silent_one_takes_none_away(rows, ingest):
    silent = [{"table": "sources", "row": {"id": SLUG, "slug": SLUG, "name": SLUG, "license": ""}}, *rows[1:]]
    for export in (silent, rows, silent):
        ingest(export)
    terms = Source.objects.get().terms
    assert (terms.name, terms.license) == ("Acme Bench", "BSD-2-Clause")


def test_an_export_cannot_change_the_terms_of_a_known_source(rows, ingest):
    rows[0]["row"]["slug"] = "flashinfer-bench"
    ingest(rows)
    assert Source.objects.get().terms.license == "Apache-2.0"


def test_a_source_links_only_to_the_web(rows, ingest):
    rows[0]["row"]["policy"]["url"] = "javascript:alert(1)"
    ingest(rows)
    assert Source.objects.get().terms.url == ""


def test_held_code_is_found_by_the_licence_that_a_later_export_names(rows, ingest, client):
    ingest(rows[:-1])
    ingest(rows)
    assert "Test norm" in client.get("/search", {"q": f"license:{CODE_LICENSE}"}).text


def test_code_shows_the_licence_that_its_artifact_names(rows, ingest, client):
    ingest(rows)
    assert CODE_LICENSE in client.get(f"/runs/{Run.objects.get().pk}").text
    assert CODE_LICENSE in client.get(Implementation.objects.get().get_absolute_url()).text
    assert list(Audit().faults()) == []


def test_a_licence_that_comes_after_its_run_reaches_the_rankings_menu():
    bundle = unlicensed(make_bundle(code="pass"))
    publish([bundle])
    publish([LicenseEntry(bundle.artifacts[0].digest, CODE_LICENSE)])
    assert Group.objects.get().licenses == CODE_LICENSE


def test_an_upgrade_gives_gpu_modes_held_code_its_licence():
    publish(unlicensed(make_bundle(source, source=source, code=source)) for source in ("gpumode-kernelbot", SLUG))
    import_module("runs.migrations.0003_source_terms").license_gpu_mode_code(apps, None)
    licenses = dict(Run.objects.values_list("source", "implementation__license"))
    assert licenses == {"gpumode-kernelbot": "LicenseRef-GPUMode-Reciprocity-1.0", SLUG: ""}
