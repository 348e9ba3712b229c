"""The manual: its table of contents, its pages and their images."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase

from backplane.stamps import cacheable
from catalog.manual import chapters, chapters_by_part, images
from catalog.views.pages import page

DESCRIPTION = "How to use, run and change KernelIndex. Start with a task, and look up the rules when you need them."
LONGEST_DESCRIPTION = 300


@cacheable
def contents(request: HttpRequest) -> HttpResponse:
    return page(request, "docs_contents", "Manual", DESCRIPTION, parts=chapters_by_part())


@cacheable
def chapter_or_image(request: HttpRequest, name: str) -> HttpResponseBase:
    if chapter := chapters().get(name):
        description = chapter.summary[:LONGEST_DESCRIPTION]
        return page(request, "docs", chapter.title, description, chapter=chapter, parts=chapters_by_part())
    if image := images().get(name):
        return FileResponse(image.open("rb"))
    raise Http404("The manual has no such page.")
