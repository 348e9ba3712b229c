"""A million synthetic runs on PostgreSQL, against the same pages on the real export, and a tenth as many on SQLite."""

import json
import os
from pathlib import Path

from benchmarks.report import Report
from benchmarks.site import Site, empty_site
from benchmarks.synthetic import Synthetic

RUNS = int(os.environ.get("RUNS", 1_000_000))

_PUBLISH = """
import json, time
from kernelindex_kit.records.bundle import parse_bundle
from runs.publishing.publish import publish
bundle = parse_bundle(json.loads({!r}))
started = time.perf_counter()
assert publish([bundle]).added == 1
print(time.perf_counter() - started)
"""


def measure(export: Path, report: Report) -> None:
    p95_on_export = _p95_on_export(export)
    _on_postgresql(export, p95_on_export, report)
    _on_sqlite(export, report)


def _p95_on_export(export: Path) -> dict[str, float]:
    """Milliseconds for each kind of page. At scale, each may take twice as long."""
    with empty_site(on_postgres=True) as site:
        site.command("ingest", export)
        site.serve()
        return {kind: site.first_visits(kind).p95_ms for kind in site.visits.paths_by_kind}


def _on_postgresql(export: Path, p95_on_export: dict[str, float], report: Report) -> None:
    report.section(f"{RUNS:,} synthetic runs on PostgreSQL")
    with empty_site(on_postgres=True) as site:
        file = site.index.folder / "synthetic.jsonl.zst"
        synthetic = Synthetic(export, runs=RUNS, operations=RUNS // 20, largest_group=20_000)
        synthetic.write(file)
        load = site.command("ingest", file)
        report.row("bulk load", RUNS / load.seconds, "runs/s", target=2000)
        report.row("bulk load, peak memory", load.peak_megabytes, "MB", target=500)

        site.serve()
        for kind, p95 in p95_on_export.items():
            timing = site.first_visits(kind)
            report.row(f"{kind}, p95 ({p95:.1f} ms on the export)", timing.p95_ms, "ms", target=2 * p95)
        _deep_pages(site, report)
        for path, timing in site.admin_lists():
            report.row(f"`{path}`, p95", timing.p95_ms, "ms", target=300)
        seconds = _publish_fastest_run(site, synthetic)
        report.row("publishing a new leader of the largest group", seconds, "s", target=1)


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
    printed = site.index.shell("from benchmarks.deep_pages import main; main()")
    for name, first, slowest in json.loads(printed):
        report.row(f"slowest page of {name} (the first takes {first:.1f} ms)", slowest, "ms", target=2 * first)


def _publish_fastest_run(site: Site, synthetic: Synthetic) -> float:
    """The seconds of the worst case, in which every other run of the largest group moves down."""
    implementation, run = synthetic.rival(-1, ns=1)
    bundle = {**run.row["manifest"], "implementation": implementation.row["manifest"]}
    return float(site.index.shell(_PUBLISH.format(json.dumps(bundle))))
