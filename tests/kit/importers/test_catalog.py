from uuid import uuid4

import pytest

from kernelindex_kit.importers.catalog import read_catalog
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from tests.records import make_bundle

SOURCE = ("sources", {"id": "7", "slug": "sol-execbench"})
HEAD, END = ("export", {"version": 1}), ("end", {})


def read(*rows):
    reading = read_catalog("export", enumerate(({"table": table, "row": row} for table, row in rows), 1))
    return list(reading.records), reading.skipped


def run_row(**columns):
    document = make_bundle().document
    manifest = {name: document[name] for name in ("run", "protocol", "environment")}
    row = {"id": str(uuid4()), "sourceId": "7", "publishedAt": "2026-08-01T00:00:00Z", "manifest": manifest}
    return "benchmark_runs", row | columns


def artifact_row(text):
    row = {"contentDigest": text_digest("x"), "fileName": "k.py", "mediaType": "text/plain", "sizeBytes": 1}
    return "artifacts", row | {"text": text, "removedAt": None}


def test_a_run_keeps_its_id_and_source_but_not_the_digest_that_the_file_claims():
    row = run_row(runDigest=text_digest("claimed"), evidence="verified")
    (_source, bundle), _ = read(SOURCE, row)
    assert (str(bundle.history.id), bundle.history.source) == (row[1]["id"], "sol-execbench")
    assert bundle.run.digest == make_bundle().run.digest


def test_serving_runs_and_unpublished_runs_are_counted_and_bodiless_artifacts_passed_over():
    records, skipped = read(SOURCE, ("serving_runs", {}), run_row(publishedAt=None), ("artifacts", {"uri": "x"}))
    assert (records, list(skipped.values())) == ([], [1, 1])


@pytest.mark.parametrize(
    ("reason", "words"), [("Wrong", "Wrong"), ({"code": "cheat", "note": "Wrong"}, "cheat; Wrong"), (None, "")]
)
def test_a_retraction_s_reason_becomes_words(reason, words):
    (_source, bundle), _ = read(SOURCE, run_row(retractedAt="2026-08-02T00:00:00Z", retractionReason=reason))
    assert bundle.history.retraction_reason == words


@pytest.mark.parametrize(
    ("rows", "error"),
    [
        ([run_row()], "line 1: row.sourceId: names a row that does not come before it"),
        ([SOURCE, run_row(id="7")], "line 2: row.id"),
        ([SOURCE, run_row(aliases=["other"])], "line 2: row.aliases"),
        ([artifact_row("y")], "line 1: row.contentDigest: does not match the text"),
        ([HEAD, SOURCE, run_row()], "is cut short"),
        ([HEAD, ("benchmark_run", {}), END], "line 2: table: is not a table"),
        ([("Benchmark_Runs", {})], "line 1: table"),
        ([("export", {"version": 2}), END], "row.version"),
    ],
)
def test_a_bad_export_is_refused_with_its_line_and_cause(rows, error):
    with pytest.raises(RecordError, match=error):
        read(*rows)


def test_an_artifact_with_a_body_is_read():
    (file,), _ = read(HEAD, artifact_row("x"), END)
    assert (file.file_name, file.text) == ("k.py", "x")
