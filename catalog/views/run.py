"""The run page. Its values are worded here, which costs a quarter of doing so in the template."""

import math
from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from backplane.stamps import cacheable, depends_on
from catalog.citations import citation_of
from catalog.files import RunFile, files_of, held_text
from catalog.ladder import ladder
from catalog.neighbours import neighbours
from kernelindex_kit.policy.figures import figure, scaled
from kernelindex_kit.policy.hardware import card_of, unknown_card_remark
from kernelindex_kit.policy.sources import LIGER_CSV, NVBENCH, TRITON_REPORT
from kernelindex_kit.policy.statistics import statistic_label
from runs import facts
from runs.highlighting import highlighted
from runs.lookup import run_or_404
from runs.models import Operation, Run

LONGEST_SOURCE = 200_000
MOST_CASES = 64


@require_safe
@cacheable
def run_page(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    depends_on(request, run.scope)
    files = files_of(run)
    holds_raw = any(file.state == "held" and file.digest in (run.samples_digest, run.logs_digest) for file in files)
    context = {
        "run": run,
        "url": run.get_absolute_url(),
        "citation": citation_of(run),
        "ladder": ladder(run, holds_raw=holds_raw),
        "neighbours": neighbours(run),
        "files": [(file.role.replace("_", " ").capitalize(), f"{file.size:,}", file) for file in files],
        "has_files": any(file.state != "not held" for file in files),
        **_headline(run),
        **_details(run),
        **_source_code(run, files),
    }
    return render(request, "catalog/run.html", context)


def _headline(run: Run) -> dict[str, Any]:
    group, rank = run.group, run.standing.rank
    number, unit = ("", "") if run.value is None else scaled(run.value, group.unit)
    statistic = statistic_label(group.statistic, run.source_id)
    return {
        "group": group,
        "operation": group.operation,
        "implementation": run.implementation,
        "project": run.implementation.project,
        "terms": run.source.terms,
        "number": number,
        "unit": unit,
        "interval": _interval(run),
        "statistic": f"{statistic} of {run.samples:,}" if run.samples else statistic,
        "rank": f"{rank:,} of {group.size:,}" if rank and group.size > 1 else "",
        "ranking_url": group.get_absolute_url() + (f"&at={run.pk}#ranking" if rank and group.size > 1 else ""),
        "is_sound": run.status == "passed" and all(notice.tone != "bad" for notice in run.standing.notices),
        "compare_url": f"/compare?run={run.pk}&run={group.best_id}" if group.best_id and rank != 1 else "",
        "observed": run.observed_at.date().isoformat(),
        "published": run.published_at.date().isoformat(),
    }


def _interval(run: Run) -> str:
    """One margin where the value is in the middle of its interval, and otherwise the distance to each end."""
    if run.value is None or run.low is None or run.high is None:
        return ""
    below, above, unit = run.value - run.low, run.high - run.value, run.group.unit
    if math.isclose(below, above, rel_tol=0.1, abs_tol=1):
        return f"± {figure(max(below, above), unit)}"
    return " / ".join(f"{'−' if offset < 0 else '+'}{figure(abs(offset), unit)}" for offset in (-below, above))


def _details(run: Run) -> dict[str, Any]:
    group, spec, implementation = run.group, run.manifest.spec, run.implementation
    workload, operation = group.workload.manifest.spec, group.operation.manifest.spec
    shared_sizes, cases = facts.suite_cases(workload, operation)
    manifests = {"run": run, "protocol": group.protocol, "environment": group.environment}
    links = [ref["url"] for ref in implementation.manifest.metadata.get("sourceRefs", [])]
    links.append(implementation.manifest.spec["projectRevision"].get("repository", ""))
    card = card_of(group.environment.manifest.spec["hardware"])
    mismatched = implementation.operation_digest != group.operation_id
    return {
        "native": spec.get("sourceNative", {}),
        "external_id": facts.external_id(spec),
        "labels": [
            (name.replace("_", " ").capitalize(), text)
            for name, text in run.manifest.metadata.get("labels", {}).items()
        ],
        "native_metrics": facts.native_metrics(spec),
        "code_url": next((link for link in links if link.startswith(("https://", "http://"))), ""),
        "mismatched": mismatched,
        "named_operation": mismatched and Operation.objects.filter(pk=implementation.operation_digest).first(),
        "correctness": facts.correctness_facts(spec),
        "unchecked": spec.get("sourceNative", {}).get("source") in (LIGER_CSV, NVBENCH, TRITON_REPORT),
        "workload": facts.workload_facts(workload, operation, group.workload.manifest.title),
        "shared_sizes": shared_sizes,
        "cases": "\n".join(cases[:MOST_CASES]).strip()
        + (f"\nand {len(cases) - MOST_CASES:,} more" * (len(cases) > MOST_CASES)),
        "measurements": facts.measurement_facts(spec),
        "protocol": facts.protocol_facts(group.protocol.manifest.spec),
        "environment": facts.environment_facts(group.environment.manifest.spec),
        "unknown_card": "" if card.known else unknown_card_remark(card),
        "manifest": orjson.dumps(
            {name: row.manifest.document for name, row in manifests.items()}, option=orjson.OPT_INDENT_2
        ).decode(),
    }


def _source_code(run: Run, files: list[RunFile]) -> dict[str, Any]:
    if not run.standing.holds_source or files[0].size > LONGEST_SOURCE:
        return {}
    name = run.implementation.manifest.spec["source"].get("fileName") or files[0].file_name
    return {"code_name": name, "code": highlighted(held_text(files[0].digest) or "", name)}
