"""A million synthetic runs on PostgreSQL, against the same pages on the real export, and a tenth as many on SQLite."""

import json
import os
from pathlib import Path

from benchmarks.report import Report
from benchmarks.site import Site, empty_site
from benchmarks.synthetic import Synthetic

RUNS = int(os.environ.get("RUNS", 1_000_000))

_PUBLISH = """
import json, sys, time
from kernelindex_kit.records.bundle import parse_bundle
from runs.publishing.publish import publish
bundle = parse_bundle(json.loads({!r}))
started = time.perf_counter()
assert publish([bundle]).added == 1
print(time.perf_counter() - started)
"""


def measure(export: Path, report: Report) -> None:
    with empty_site(on_postgres=True) as site:
        site.command("ingest", export)
        site.serve()
        small = {kind: site.first_visits(kind).p95_ms for kind in site.visits["kinds"]}
    report.section(f"{RUNS:,} synthetic runs on PostgreSQL")
    with empty_site(on_postgres=True) as site:
        synthetic = Synthetic(export, runs=RUNS, operations=RUNS // 20, largest_group=20_000)
        synthetic.write(file := site.index.folder / "synthetic.jsonl.zst")
        seconds, megabytes = site.command("ingest", file)
        report.row("bulk load", RUNS / seconds, "runs/s", 2000)
        report.row("bulk load, peak memory", megabytes, "MB", 500)
        site.serve()
        for kind, p95 in small.items():
            report.row(f"{kind}, p95 ({p95:.1f} ms on the export)", site.first_visits(kind).p95_ms, "ms", 2 * p95)
        _deep_pages(site, report)
        for name, timing in site.admin_lists():
            report.row(f"`{name}`, p95", timing.p95_ms, "ms", 300)
        report.row("publishing a new leader of the largest group", _publish_leader(site, synthetic), "s", 1)
    _on_sqlite(export, report)


def _on_sqlite(export: Path, report: Report) -> None:
    runs = RUNS // 10
    report.section(f"{runs:,} synthetic runs on SQLite")
    with empty_site(on_postgres=False) as site:
        file = site.index.folder / "synthetic.jsonl.zst"
        Synthetic(export, runs=runs, operations=runs // 20, largest_group=runs // 10).write(file)
        site.command("ingest", file)
        site.command("collectstatic", "--no-input")
        _deep_pages(site, report)


def _deep_pages(site: Site, report: Report) -> None:
    for name, first, slowest in json.loads(site.index.shell("from benchmarks.deep_pages import main; main()")):
        report.row(f"slowest page of {name} (the first takes {first:.1f} ms)", slowest, "ms", 2 * first)


def _publish_leader(site: Site, synthetic: Synthetic) -> float:
    """The worst case: every other run of the group moves down."""
    (_, implementation), (_, run) = synthetic.entrant(-1, ns=1)
    bundle = {**run["manifest"], "implementation": implementation["manifest"]}
    return float(site.index.shell(_PUBLISH.format(json.dumps(bundle))))
