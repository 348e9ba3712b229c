"""What can be rerun: the sections of the overview, and the page of one source on one card."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe

from reruns.coverage.reading import coverage_rows, in_all, is_behind, unchecked_records
from reruns.models import Coverage

RECORDS_IN_OVERVIEW = 10
RECORDS_OF_ONE_SOURCE = 50

# The sections as they were last drawn, by the catalog's stamp.
_drawn: dict[int, SafeString] = {}


def overview_sections(catalog_stamp: int) -> SafeString:
    """Once every change has been counted, nothing in them changes until the catalog does. Read the stamp first."""
    if sections := _drawn.get(catalog_stamp):
        return sections
    behind = is_behind()
    rows = coverage_rows(Coverage.objects.all())
    context = {
        "is_behind": behind,
        "rows": rows,
        "total": in_all(rows),
        "records": unchecked_records()[:RECORDS_IN_OVERVIEW],
    }
    sections = render_to_string("reruns/coverage/overview.html", context)
    if not behind:
        _drawn.clear()
        _drawn[catalog_stamp] = sections
    return sections


@require_safe
def coverage_page(request: HttpRequest, source_slug: str, gpu_slug: str) -> HttpResponse:
    rows = coverage_rows(Coverage.objects.filter(source=source_slug, gpu=gpu_slug))
    if not rows:
        raise Http404("That source has no runs on that card.")
    context = {
        **rows[0]._asdict(),
        "is_behind": is_behind(),
        "records": unchecked_records().filter(source=source_slug, gpu=gpu_slug)[:RECORDS_OF_ONE_SOURCE],
    }
    return render(request, "reruns/coverage/page.html", context)
