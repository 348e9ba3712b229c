from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from archive.downloads import content_of, downloadable_exports, is_due
from archive.models import Export
from backplane.links import absolute, url_for
from backplane.refusal import Refusal
from backplane.wakeups import wake
from runs.models import Source


@require_safe
def export_page(request: HttpRequest) -> HttpResponse:
    sources = [source for source in Source.objects.order_by("pk") if source.terms.attribution]
    sync_command = f"kernelindex sync kernelindex={absolute(url_for('latest_export'))}"
    context = {"export": _latest(), "sources": sources, "sync_command": sync_command}
    return render(request, "archive/export.html", context)


@require_safe
def pointer(request: HttpRequest) -> HttpResponse:
    export = _latest()
    if not export:
        raise Refusal("The export is being prepared. Try again in a minute.", status=404, retry_after=60)
    return JsonResponse({"url": absolute(export.get_absolute_url()), "sha256": export.sha256, "sizeBytes": export.size})


@require_safe
def download(request: HttpRequest, name: str) -> StreamingHttpResponse:
    exports_by_name = {str(export): export for export in downloadable_exports()}
    export = exports_by_name.get(name)
    if not export:
        raise Http404
    headers = {"Content-Length": export.size, "Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(content_of(export), content_type="application/zstd", headers=headers)


def _latest() -> Export | None:
    """A visit asks for a new export when one is due."""
    latest = downloadable_exports().first()
    if is_due(latest):
        wake("archive.export_due")
    return latest
