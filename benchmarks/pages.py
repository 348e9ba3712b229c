"""Every kind of page and command on a real export, beside the existing site."""

import json
import re
from itertools import cycle
from pathlib import Path

import httpx

from benchmarks.report import Report
from benchmarks.site import Site, empty_site
from benchmarks.traffic import request

# Milliseconds of CPU per first visit. For home and records, the existing site's figure is its lowest.
TARGETS = {
    "run page": {"target": 4, "existing_site": 21},
    "run JSON": {"target": 1.7, "existing_site": 8.5},
    "operation page": {"target": 5, "existing_site": 26},
    "search": {"target": 6, "existing_site": 35},
    "compare": {"target": 2.5, "existing_site": 12.5},
    "home": {"target": 10, "existing_site": 100},
    "records": {"target": 10, "existing_site": 100},
}
POSTED_TEXT = "Posted by the benchmark."
POSTS = {
    "attestations": {"type": "environment_note", "body": POSTED_TEXT},
    "reports": {"category": "other", "body": POSTED_TEXT},
}


def on_sqlite(export: Path, report: Report) -> None:
    report.section("SQLite")
    _measure(export, report, on_postgres=False)


def on_postgresql(export: Path, report: Report) -> None:
    report.section("PostgreSQL")
    _measure(export, report, on_postgres=True)


def _measure(export: Path, report: Report, *, on_postgres: bool) -> None:
    with empty_site(on_postgres=on_postgres) as site:
        _commands(site, export, report)
        site.serve()
        _first_visits(site, report)
        _under_load(site, report)
        _signed_in(site, report)
        _posting(site, report)
        for path, timing in site.admin_lists():
            report.row(f"`{path}`", timing.cpu_ms, "ms")
        report.row("JavaScript on a first view", _script_bytes(site) / 1000, "KB", target=25, existing_site=150)
        # It comes last, when every cache is full.
        _memory(site, report)


def _commands(site: Site, export: Path, report: Report) -> None:
    report.row("`ingest`", site.command("ingest", export).seconds, "s", target=15)
    report.row("`export`", site.command("export", site.index.folder / "export.jsonl.zst").seconds, "s")
    report.row("`audit`", site.command("audit").seconds, "s")
    report.row("`coverage`", site.command("coverage").seconds, "s")


def _first_visits(site: Site, report: Report) -> None:
    for kind in site.visits.paths_by_kind:
        timing = site.first_visits(kind)
        report.row(f"{kind}, first visit", timing.cpu_ms, "ms", scaled=True, **TARGETS.get(kind, {}))


def _under_load(site: Site, report: Report) -> None:
    cached_page = request(site.visits.paths_by_kind["run page"][-1])
    repeats = site.time([cached_page] * 30_000, clients=16)
    report.row("run page, repeat visit", repeats.cpu_ms, "ms", target=0.3, existing_site=1.55, scaled=True)
    report.row("run page, repeat visits", repeats.per_second, "requests/s", existing_site=615, scaled=True)

    new_pages = [request(f"/runs/{run}") for run in site.visits.crowd_runs]
    crowd = site.time(new_pages, clients=64)
    report.row("64 clients on first visits", crowd.per_second, "requests/s", target=400, existing_site=70, scaled=True)
    report.row("64 clients on first visits, p95", crowd.p95_ms, "ms", target=300, existing_site=1100, scaled=True)


def _signed_in(site: Site, report: Report) -> None:
    cookie = f"Cookie: {site.visits.member_cookies[0]}"
    for kind in TARGETS:
        report.row(f"{kind}, signed in", site.first_visits(kind, cookie).cpu_ms, "ms")


def _posting(site: Site, report: Report) -> None:
    runs = site.visits.crowd_runs[:200]
    # Members take turns, which keeps each within the hourly limits.
    tokens = cycle(site.visits.member_tokens)
    for endpoint, fields in POSTS.items():
        posts = [_api_post(f"/api/v1/runs/{run}/{endpoint}", next(tokens), fields) for run in runs]
        report.row(f"posting to `{endpoint}`", site.time(posts).cpu_ms, "ms")

    stale = [run for run in runs if POSTED_TEXT not in httpx.get(f"{site.index.url}/runs/{run}").text]
    report.row("cached pages that miss a new note on the next request", len(stale), target=0)


def _api_post(path: str, token: str, fields: dict[str, str]) -> bytes:
    return request(path, f"Authorization: Bearer {token}", "Content-Type: application/json", body=json.dumps(fields))


def _script_bytes(site: Site) -> int:
    with httpx.Client(base_url=site.index.url, headers={"Accept-Encoding": "gzip"}) as client:
        page = client.get(site.visits.paths_by_kind["run page"][0])
        scripts = re.findall(r'<script[^>]*\ssrc="([^"]+)"', page.text)
        return sum(client.get(script).num_bytes_downloaded for script in scripts)


def _memory(site: Site, report: Report) -> None:
    """Resident sizes count a shared library once for each process. Proportional sizes (PSS) count it once in all."""
    usages = [process.memory_full_info() for process in site.web_processes()]
    proportional = sum(usage.pss for usage in usages) / 2**20
    resident = sum(usage.rss for usage in usages) / 2**20
    report.row("memory of the web processes (PSS)", proportional, "MB", target=300, existing_site=940)
    report.row("the same, as a sum of resident sizes", resident, "MB")
