"""A run's citations and files, to save."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from backplane.links import absolute, url_for
from backplane.refusal import Refusal
from backplane.stamps import cacheable
from catalog.wording.citations import citation_of
from kernelindex_kit.policy.code_terms import notice_of
from runs.lookup import run_or_404
from runs.models import Artifact

# By a file's extension: the property of a Citation that has its text, and its media type.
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
    text_property, media_type = FORMATS[extension]
    return _download(getattr(citation, text_property), media_type, f"{citation.key}.{extension}")


@require_safe
@cacheable
def artifact_file(request: HttpRequest, digest: str) -> HttpResponse:
    artifact = get_object_or_404(Artifact, pk=digest.lower())
    if artifact.removed_at:
        raise Refusal(f"This file was taken down on {artifact.removed_at.date()}. Its digest is kept.", status=410)
    file_name = "".join(character for character in artifact.file_name if character.isprintable())
    # Anyone may have written the file, so it is always plain text, which a browser does not run.
    response = _download(artifact.text, "text/plain", file_name)
    if artifact.provenance:
        response["Link"] = f'<{absolute(url_for("artifact_notice", artifact.pk))}>; rel="license"'
    return response


@require_safe
@cacheable
def artifact_notice(request: HttpRequest, digest: str) -> HttpResponse:
    artifact = get_object_or_404(Artifact.objects.defer("text"), pk=digest.lower())
    if not artifact.provenance:
        raise Http404("This file came with its run, whose page has its terms.")
    return _download(notice_of(artifact.file_name, artifact.pk, artifact.provenance), "text/plain", "NOTICE.txt")


def _download(text: str, media_type: str, file_name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=False, filename=file_name)
    headers = {"Content-Disposition": disposition or "inline"}
    return HttpResponse(text, content_type=f"{media_type}; charset=utf-8", headers=headers)
