"""A run's citations and files, to save."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from backplane.refusal import Refusal
from backplane.stamps import cacheable
from catalog.citations import citation_of
from runs.lookup import run_or_404
from runs.models import Artifact

FORMATS = {
    "bib": ("bibtex", "application/x-bibtex"),
    "ris": ("ris", "application/x-research-info-systems"),
    "json": ("csl", "application/vnd.citationstyles.csl+json"),
}


@require_safe
@cacheable
def citation_file(request: HttpRequest, reference: str, extension: str) -> HttpResponse:
    if extension not in FORMATS:
        raise Http404
    citation = citation_of(run_or_404(reference))
    form, media_type = FORMATS[extension]
    return _download(getattr(citation, form), media_type, f"{citation.key}.{extension}")


@require_safe
@cacheable
def artifact_file(request: HttpRequest, digest: str) -> HttpResponse:
    artifact = get_object_or_404(Artifact, pk=digest.lower())
    if artifact.removed_at:
        raise Refusal(f"This file was taken down on {artifact.removed_at.date()}. Its digest is kept.", status=410)
    # Whatever it claims to be, it is someone's text: a browser must not run it.
    return _download(artifact.text, "text/plain", "".join(filter(str.isprintable, artifact.file_name)))


def _download(text: str, media_type: str, file_name: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(False, file_name) or "inline"}
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8", headers=headers)
