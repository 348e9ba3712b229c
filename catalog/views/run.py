"""The run page. Its values are put into words here, which costs a quarter of doing so in the templates."""

from typing import Any

import orjson
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from backplane.links import url_for
from backplane.stamps import cacheable, depends_on
from catalog.links import compare_url, is_web_address, origins_of
from catalog.reads.files import RunFile, files_of, held_text
from catalog.reads.neighbours import neighbours_of
from catalog.wording.citations import citation_of
from catalog.wording.evidence_ladder import evidence_ladder
from catalog.wording.rates import rates_in_words
from catalog.wording.runs import interval, rank_among
from kernelindex_kit.policy.figures import scaled
from kernelindex_kit.policy.hardware import card_of, unknown_card_remark
from kernelindex_kit.policy.notices import NoticeKind
from kernelindex_kit.policy.sources import LIGER_CSV, NVBENCH, TRITON_REPORT
from kernelindex_kit.policy.statistics import statistic_label
from reruns.needed_files import NeededFile, distinct, needed_files
from runs import facts
from runs.highlighting import highlighted
from runs.lookup import run_or_404
from runs.models import Implementation, Operation, Run

# In bytes. Longer source code is only linked to.
LONGEST_CODE = 200_000
MOST_CASES = 64
# Files in these formats do not say whether a kernel's output was checked.
FORMATS_WITHOUT_CHECKS = (LIGER_CSV, NVBENCH, TRITON_REPORT)


@require_safe
@cacheable
def run_page(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    depends_on(request, run.scope)
    needed = needed_files(run)
    context = {
        "run": run,
        "run_id": str(run.id),
        "group": run.group,
        "operation": run.group.operation,
        "implementation": run.implementation,
        "project": run.implementation.project,
        "terms": run.source.terms,
        "level": run.standing.level,
        "is_sound": run.status == "passed" and all(notice.tone != "bad" for notice in run.standing.notices),
        "published": run.published_at.date().isoformat(),
        "json_url": url_for("api:get_run", run.id),
        "manifest": _manifests_as_json(run),
        **_measurement_context(run),
        **_identity_context(run),
        **_facts_context(run),
        "needed_files": needed,
        **_files_context(run, files_of(run, needed)),
        **_code_context(run, needed),
        **_citation_context(run),
    }
    return render(request, "catalog/run.html", context)


def _measurement_context(run: Run) -> dict[str, Any]:
    group, rank = run.group, run.standing.rank
    number, unit = ("", "") if run.value is None else scaled(run.value, group.unit)
    statistic = statistic_label(group.statistic, run.source_id)
    has_rivals = rank and group.size > 1
    ranking_url = group.get_absolute_url()
    if has_rivals:
        ranking_url += f"&at={run.pk}#ranking"
    return {
        "number": number,
        "unit": unit,
        "interval": interval(run),
        "statistic": f"{statistic} of {run.samples:,}" if run.samples else statistic,
        "rates": rates_in_words(run),
        "rank": rank_among(rank, group.size) if has_rivals else "",
        "ranking_url": ranking_url,
        "observed": run.observed_at.date().isoformat(),
        "neighbours": neighbours_of(run),
        "compare_url": compare_url([run.pk, group.best_id]) if group.best_id and rank != 1 else "",
        "native_metrics": facts.native_metrics(run.manifest.spec),
    }


def _identity_context(run: Run) -> dict[str, Any]:
    implementation = run.implementation
    labels = run.manifest.metadata.get("labels", {})
    names_other_operation = implementation.operation_digest != run.group.operation_id
    other_operation = None
    if names_other_operation:
        other_operation = Operation.objects.filter(pk=implementation.operation_digest).first()
    return {
        "code_url": _code_url(implementation),
        "native": run.manifest.spec.get("sourceNative", {}),
        "external_id": facts.external_id(run.manifest.spec),
        "labels": [(name.replace("_", " ").capitalize(), text) for name, text in labels.items()],
        "names_other_operation": names_other_operation,
        "other_operation": other_operation,
    }


def _code_url(implementation: Implementation) -> str:
    """Where the code was published, or else its repository."""
    if origins := origins_of(implementation.manifest):
        return origins[0]
    repository = implementation.manifest.spec["projectRevision"].get("repository", "")
    return repository if is_web_address(repository) else ""


def _facts_context(run: Run) -> dict[str, Any]:
    spec = run.manifest.spec
    workload = run.group.workload.manifest
    operation = run.group.operation.manifest
    environment = run.group.environment.manifest
    shared_sizes, cases = facts.suite_cases(workload.spec, operation.spec)
    card = card_of(environment.spec["hardware"])
    return {
        "workload": facts.workload_facts(workload.spec, operation.spec, workload.title),
        "shared_sizes": shared_sizes,
        "cases": _first_cases(cases),
        "measurements": facts.measurement_facts(spec, is_unconfirmed=run.standing.has(NoticeKind.UNCONFIRMED)),
        "correctness": facts.correctness_facts(spec),
        "is_unchecked": "sourceNative" in spec and spec["sourceNative"]["source"] in FORMATS_WITHOUT_CHECKS,
        "protocol": facts.protocol_facts(run.group.protocol.manifest.spec),
        "environment": facts.environment_facts(environment.spec),
        "unknown_card": "" if card.known else unknown_card_remark(card),
    }


def _first_cases(cases: list[str]) -> str:
    text = "\n".join(cases[:MOST_CASES]).strip()
    if len(cases) > MOST_CASES:
        text += f"\nand {len(cases) - MOST_CASES:,} more"
    return text


def _files_context(run: Run, files: list[RunFile]) -> dict[str, Any]:
    held_digests = {file.digest for file in files if file.state == "held"}
    holds_raw_data = run.samples_digest in held_digests or run.logs_digest in held_digests
    return {
        "files": files,
        "has_files": any(file.state != "not held" for file in files),
        "ladder": evidence_ladder(run, holds_raw_data=holds_raw_data),
    }


def _code_context(run: Run, needed: list[NeededFile]) -> dict[str, Any]:
    held = [file for file in distinct(needed) if file.state == "held"]
    context: dict[str, Any] = {"files_with_terms": [file for file in held if file.provenance or file.is_attached]}
    if not held or held[0].role != "source":
        return context
    code_file = held[0]
    name = run.implementation.manifest.spec["source"].get("fileName") or code_file.file_name
    holds_reference = any(file.role == "reference" for file in held)
    context |= {"code_file": code_file, "code_name": name, "holds_reference": holds_reference}
    if code_file.size <= LONGEST_CODE:
        context["code"] = highlighted(held_text(code_file.digest), name)
    return context


def _citation_context(run: Run) -> dict[str, Any]:
    citation = citation_of(run)
    return {
        "citation": citation,
        # The name of each, the id of its element, and its text.
        "citation_formats": [
            ("BibTeX", "cite-bibtex", citation.bibtex),
            ("RIS", "cite-ris", citation.ris),
            ("CSL-JSON", "cite-csl", citation.csl),
        ],
    }


def _manifests_as_json(run: Run) -> str:
    manifests = {
        "run": run.manifest.document,
        "protocol": run.group.protocol.manifest.document,
        "environment": run.group.environment.manifest.document,
    }
    return orjson.dumps(manifests, option=orjson.OPT_INDENT_2).decode()
