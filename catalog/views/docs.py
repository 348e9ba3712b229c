"""The manual: its table of contents, its pages and their images."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from backplane.stamps import cacheable
from catalog.manual import chapters, chapters_by_part, images
from catalog.views.pages import render_page

DESCRIPTION = "How to use, run and change KernelIndex. Start with a task, and look up the rules when you need them."
LONGEST_DESCRIPTION = 300


@cacheable
def contents(request: HttpRequest) -> HttpResponse:
    context = {"parts": chapters_by_part()}
    return render_page(request, "catalog/docs_contents.html", context, title="Manual", description=DESCRIPTION)


@cacheable
def chapter_or_image(request: HttpRequest, name: str) -> HttpResponseBase:
    if chapter := chapters().get(name):
        description = chapter.summary[:LONGEST_DESCRIPTION]
        context = {"chapter": chapter, "parts": chapters_by_part()}
        return render_page(request, "catalog/docs.html", context, title=chapter.title, description=description)
    if image := images().get(name):
        return FileResponse(image.open("rb"))
    raise Http404("The manual has no such page.")
