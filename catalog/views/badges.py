"""Badges for a README. Each is drawn from the run's present standing, so a retraction or a dispute shows in it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from backplane.stamps import cacheable
from catalog.parameters import OfRevision, parse_query
from catalog.reads.directories import revision_or_404
from catalog.reads.runs import best_placed_run
from catalog.wording.plain_text import one_line
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import in_brief
from runs.lookup import run_or_404
from runs.models import Run

# The light colours of tokens.css. A badge is shown on other sites, where no stylesheet of ours reaches it.
GOOD = "#14683a"
PLAIN = "#5a6069"
CAUTION = "#7d5200"
BAD = "#a8231b"

# In pixels. The text is stretched to the width that this gives it, whichever font the reader has.
CHARACTER_WIDTH = 6.3
LABEL_WIDTH = 80
PADDING = 7


@cacheable
def run_badge(request: HttpRequest, reference: str) -> HttpResponse:
    return _badge(run_or_404(reference))


@cacheable
def implementation_badge(request: HttpRequest, slug: str) -> HttpResponse:
    """The badge of the implementation's best-placed run."""
    query = parse_query(request, OfRevision)
    revision = revision_or_404(slug, query.revision)
    run = best_placed_run(revision.digest)
    if not run:
        raise Http404("This implementation has no runs.")
    return _badge(run)


def _badge(run: Run) -> HttpResponse:
    text, colour = _text_and_colour(run)
    text_width = round(len(text) * CHARACTER_WIDTH)
    context = {
        "text": text,
        "colour": colour,
        "label_width": LABEL_WIDTH,
        "text_width": text_width,
        "width": LABEL_WIDTH + text_width + 2 * PADDING,
    }
    return render(None, "catalog/badge.svg", context, content_type="image/svg+xml; charset=utf-8")


def _text_and_colour(run: Run) -> tuple[str, str]:
    """A run whose number should not be used shows only its notices."""
    standing, group = run.standing, run.group
    notices = in_brief(standing.notices)
    tones = {notice.tone for notice in standing.notices}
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
    colour = GOOD if standing.level >= Level.VERIFIED else PLAIN
    return " · ".join(parts), colour
