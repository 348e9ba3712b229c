"""Badges for a README. They are drawn afresh, so a retraction or a dispute reaches every page that shows one."""

from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string

from backplane.stamps import cacheable
from catalog.parameters import OfRevision, asked
from catalog.plain_text import one_line
from catalog.reads.directories import revision_or_404
from catalog.reads.runs import BY_STANDING
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import in_brief
from runs.lookup import run_or_404
from runs.models import Run

GOOD, PLAIN, CAUTION, BAD = "#14683a", "#5a6069", "#7d5200", "#a8231b"
# Text is stretched to the width that this gives it, whichever font the reader has.
_PIXELS_A_CHARACTER = 6.3
_LABEL_WIDTH = 80


@cacheable
def run_badge(request: HttpRequest, reference: str) -> HttpResponse:
    return _badge(run_or_404(reference))


@cacheable
def implementation_badge(request: HttpRequest, slug: str) -> HttpResponse:
    """That of its best-placed run."""
    line, _ = revision_or_404(slug, asked(request, OfRevision).revision)
    if not (best := BY_STANDING.first(implementation=line.digest)):
        raise Http404("This implementation has no runs.")
    return _badge(run_or_404(str(best.run.id)))


def _badge(run: Run) -> HttpResponse:
    text, colour = _wording(run)
    length = round(len(text) * _PIXELS_A_CHARACTER)
    sizes = {"label": _LABEL_WIDTH, "length": length, "width": _LABEL_WIDTH + length + 14}
    svg = render_to_string("catalog/badge.svg", {"text": text, "colour": colour, **sizes})
    return HttpResponse(svg, content_type="image/svg+xml; charset=utf-8")


def _wording(run: Run) -> tuple[str, str]:
    """A badge's text and colour. It leaves out a number that should not be used."""
    standing, group = run.standing, run.group
    notices, tones = in_brief(standing.notices), {notice.tone for notice in standing.notices}
    if "bad" in tones:
        return notices, BAD
    result = f"{run.figure} on {one_line(group.gpu.name)}"
    if "caution" in tones:
        return f"{notices} · {result}", CAUTION
    parts = [result]
    if standing.rank and group.size > 1:
        parts.append(f"rank {standing.rank} of {group.size}")
    parts.append(standing.level.label)
    if notices:
        parts.append(notices)
    return " · ".join(parts), GOOD if standing.level >= Level.VERIFIED else PLAIN
