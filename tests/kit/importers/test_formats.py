import copy
import csv
import datetime
import gzip
import io
import json
import tarfile
import zipfile
from contextlib import suppress

import pytest
import yaml
import zstandard

from kernelindex_kit.importers import limits
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.records.bundle import Bundle, parse_bundle
from kernelindex_kit.records.errors import RecordError


def zipped(content, name="inner/b.json"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return packed.getvalue()


def tarred(content):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        member = tarfile.TarInfo("../b.json")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


PACKINGS = {"b.zip": zipped, "b.tar.gz": tarred, "b.json.gz": gzip.compress, "b.json.zst": zstandard.compress}
SPELLINGS = {
    "b.json": lambda document: "\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n"),
    "list.json": lambda document: json.dumps([document]),
    "b.jsonl": lambda document: f"\n{json.dumps(document)}\n\n",
    "b.yaml": lambda document: yaml.safe_dump(document).replace("'2026-01-01T10:00:00Z'", "2026-01-01T10:00:00Z"),
    "pasted.txt": yaml.safe_dump,
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_of_a_bundle_gives_its_digest(folder, bundle_document, name):
    folder.write(name, SPELLINGS[name](bundle_document))
    assert [bundle.run.digest for bundle in folder.runs()] == [parse_bundle(bundle_document).run.digest]


@pytest.mark.parametrize("untrusted", [False, True])
@pytest.mark.parametrize("name", PACKINGS)
def test_a_packed_file_is_read_and_a_cut_one_is_refused(folder, bundle_document, name, untrusted):
    packed = PACKINGS[name](json.dumps(bundle_document).encode())
    assert len(folder.runs(folder.write(name, packed), untrusted=untrusted)) == 1
    assert "damaged or cut short" in str(folder.error(folder.write(name, packed[:-30]), untrusted=untrusted))


@pytest.mark.parametrize("name", PACKINGS)
def test_an_upload_that_unpacks_past_the_limit_is_refused(folder, name):
    folder.write(name, PACKINGS[name](b" " * (limits.MOST_UPLOAD_UNPACKED_BYTES + 1)))
    assert "limit for unpacked size" in str(folder.error(untrusted=True))


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(20))
REFUSALS = [
    ("b.json", '{"run": {"spec": [{"a": 1, "a": 2}]}}', "run.spec[0].a: is a duplicate key"),
    ("b.yaml", "run:\n  spec: 1\n  spec: 2\n", "run.spec: is a duplicate key"),
    ("b.json", '{\n"run": }', "line 2: is not valid JSON"),
    ("b.yaml", "run: [\n", "is not valid YAML"),
    ("b.yaml", "run: !!python/name:os.system\n", "is not valid YAML"),
    ("b.json", '{"run": "\\ud800"}', "half a Unicode character"),
    ("b.json", "[" * 100_000, "nesting"),
    ("b.json", "[" * 40 + "]" * 40, "nesting"),
    ("b.yaml", "- " * 40 + "x", "nesting"),
    ("b.yaml", LAUGHS, "aliases"),
    ("b.yaml", "run: &a [*a]", "aliases"),
    ("b.yaml", "a: &a 1\nb: [" + "*a, " * 101 + "]", "100 YAML aliases"),
    ("b.json", "[" + "0," * limits.MOST_UPLOAD_VALUES, "values and lines"),
    ("b.csv", "N,Triton\n" + "1,0.5\n" * (limits.MOST_UPLOAD_CELLS // 2), "cells in a table"),
    ("b.json", " " * (limits.MOST_UPLOAD_BYTES + 1), "limit for an upload"),
    ("b.csv", "a," * 300 + "\n" + "1," * 300, "200 columns"),
    ("b.zip", zipped(zipped(b"{}"), "b.zip"), "archive inside an archive"),
    ("b.json.gz", gzip.compress(gzip.compress(b"{}")), "compressed twice"),
    ("b.json", "{}".encode("utf-16"), "is not UTF-8"),
    ("b.json", "", "is empty"),
    ("b.json", '{"hello": 1}', "no known format"),
    ("b.jsonl", '{"table": "runs", "row": {}}', "catalog export"),
]


@pytest.mark.parametrize(("name", "content", "cause"), REFUSALS, ids=[cause for _, _, cause in REFUSALS])
def test_a_bad_upload_is_refused_with_its_cause(folder, name, content, cause):
    folder.write(name, content)
    assert cause in str(folder.error(untrusted=True))


def test_a_bad_field_is_named_by_path_and_line(folder, bundle_document):
    bundle_document["run"]["spec"]["measurements"][0]["value"] = float("nan")
    path = folder.write("b.json", [bundle_document])
    (problem,) = folder.error(path).problems
    assert problem.path == "[0].run.spec.measurements[0].value"
    assert "NaN" in path.read_text().splitlines()[problem.line - 1]


def test_a_folder_gives_one_reading_a_file_and_passes_over_companions(folder, bundle_document, definition):
    for name, content in {"a.json": "{", "b.json": bundle_document, "d.json": definition, "README.md": "Hello"}.items():
        folder.write(name, content)
    folder.write("notes.tsv", "size\ttime\n1\t2.5\n")
    bad, good = read_path(folder.root, Options(), untrusted=True)
    assert (bad.name, good.name, len(list(good.records))) == ("a.json", "b.json", 1)


def test_a_missing_path_and_an_empty_folder_say_so(folder):
    assert str(folder.error("nowhere")) == "does not exist"
    assert str(folder.error()) == "holds no results"


def test_links_in_an_upload_are_not_followed(folder, bundle_document):
    outside = folder.write("outside/b.json", bundle_document)
    upload = folder.write("upload/README.md", "").parent
    (upload / "file.json").symlink_to(outside)
    (upload / "folder").symlink_to(outside.parent)
    (upload / "README.md").unlink()
    assert str(folder.error(upload, untrusted=True)) == "holds no results"


def damaged(value):
    """Copies of a document with one value, at any depth, replaced by a wrong one."""
    yield from (None, -1, 1e300, float("nan"), "", "\0", "é" * 3000, [], [[]], {}, {"": {}})
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            for wrong in damaged(value[key]):
                changed = copy.copy(value)
                changed[key] = wrong
                yield changed


def test_no_wrong_value_in_a_trace_or_its_companions_crashes_or_publishes_nul(folder, trace, definition, solution):
    files = {"t.json": trace, "d.json": definition, "s.json": solution}
    for name, document in files.items():
        for other in files:
            folder.write(other, files[other])
        for wrong in damaged(document):
            folder.write(name, json.dumps(wrong))
            with suppress(RecordError):
                assert not any("\0" in file.text for run in folder.runs(untrusted=True) for file in run.artifacts)


def test_the_catalog_export_is_recognised(export_file):
    (reading,) = read_path(export_file, Options())
    assert sum(isinstance(record, Bundle) for record in reading.records) == 7857


def test_real_files_give_their_known_counts_and_spot_values(shared):
    formats = shared / "data/formats"
    for row in csv.DictReader((formats / "expected.tsv").read_text().splitlines(), delimiter="\t"):
        unit = next((unit for unit in ("GB/s", "MB") if unit in row["note"]), "ms")
        (reading,) = read_path(formats / row["path"], Options("B200", unit, 1, datetime.date(2026, 1, 2)))
        if row["path"].startswith("kernelbench") or "workloads" in row["note"]:
            with pytest.raises(RecordError, match=r"needs its KernelBench checkout|holds no results"):
                list(reading.records)
            continue
        primaries = [primary_measurement(bundle.run.spec) for bundle in reading.records]
        timed = [primary.value for primary in primaries if primary.unit == "ns"]
        counts = len(timed), sum(reading.skipped.values()), len(primaries) - len(timed)
        assert counts == tuple(int(row[name]) for name in ("timed_results", "failed_skipped_null", "other_entries"))
        assert not timed or int(row["spot_latency_ns"]) in timed, row["path"]


def test_a_problem_has_its_line_in_a_long_bundle_and_in_a_tool_s_report(folder, bundle_document, trace):
    bundle_document["run"]["metadata"]["description"] = "long " * 50_000
    bundle_document["run"]["spec"]["status"] = trace["evaluation"]["status"] = "wrong"
    report = {"devices": [{"id": 0, "name": "L4"}, {"name": "T4", "id": "wrong"}], "benchmarks": []}
    for document in (bundle_document, [trace], report):
        lines = (path := folder.write("r.json", document)).read_text().splitlines()
        assert any('"wrong"' in lines[problem.line - 1] for problem in folder.error(path).problems)


def test_sol_execbench_s_output_folder_is_read_without_its_summary(folder, trace, solution):
    summary = {"problem": "L1/scale", "total": 1, "passed": 1, "failed": 0, "latencies_ms": [0.0081]}
    folder.write("summary.json", [summary | {"failure_reasons": []}])
    folder.write("config.json", {"iterations": 10})
    folder.write("L1/scale/solution.json", solution)
    folder.write("L1/scale/traces.json", [trace])
    assert [primary_measurement(bundle.run.spec).value for bundle in folder.runs()] == [8100]
    assert "give its whole folder" in str(folder.error("summary.json"))
