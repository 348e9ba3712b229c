"""One revision of an implementation: its results, its source code, and what changed since another revision."""

import json
from difflib import unified_diff
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse

from backplane.links import absolute, url_for
from backplane.stamps import cacheable
from catalog.links import origins_of
from catalog.parameters import OfRevision, Paged, ShortText, parse_query
from catalog.reads.directories import implementation_of, revision_or_404, revisions_of
from catalog.reads.runs import BY_GPU
from catalog.views.pages import render_page
from runs.highlighting import highlighted
from runs.models import Artifact, Implementation

# difflib takes quadratic time on files with many lines that are alike.
MOST_LINES_COMPARED = 3000
# By a line's first character.
_DIFF_CLASSES = {"+": "added", "-": "removed", "@": "muted"}


class ImplementationQuery(OfRevision, Paged):
    # The start of the digest of a revision to show the changes from.
    against: ShortText | None = None


class DiffLine(NamedTuple):
    css_class: str
    text: str


@cacheable
def implementation(request: HttpRequest, slug: str) -> HttpResponse:
    query = parse_query(request, ImplementationQuery)
    revision = revision_or_404(slug, query.revision)
    implementation = implementation_of(revision)
    code_file = _code_file(implementation)
    badge_url = url_for("implementation_badge", revision.slug, query={"revision": revision.short_digest})
    context = {
        "revision": revision,
        "revisions": revisions_of(slug),
        "spec": implementation.manifest.spec,
        "metadata": implementation.manifest.metadata,
        "origins": origins_of(implementation.manifest),
        # The runs of every revision. Some sources give the same code a revision for each GPU, so the runs of one
        # revision alone would all be on one GPU.
        "page": BY_GPU.page(query.page, implementation__slug=revision.slug, implementation__project=revision.project),
        "code_digest": implementation.source_digest,
        "code_file": code_file,
        "highlighted_code": highlighted(code_file.text, code_file.file_name) if code_file else "",
        "badge_url": badge_url,
        "badge_markdown": f"[![KernelIndex]({absolute(badge_url)})]({absolute(revision.url)})",
    }
    if query.against:
        against = revision_or_404(slug, query.against)
        context["against"] = against
        context["diffs"] = _diffs(implementation_of(against), implementation)

    return render_page(
        request,
        "catalog/implementation.html",
        context,
        title=f"{revision.title} for {revision.operation_title}" if revision.operation_title else revision.title,
        description=f"{revision.title} by {revision.project_name}: its source code, and its results on each GPU.",
        canonical=revision.url,
    )


def _code_file(implementation: Implementation) -> Artifact | None:
    if not implementation.source_digest:
        return None
    return Artifact.objects.held().filter(pk=implementation.source_digest).first()


def _diffs(old: Implementation, new: Implementation) -> list[tuple[str, list[DiffLine]]]:
    """Each under its heading: the source code's, if the index holds both files, and the manifest's."""
    diffs = []
    old_code, new_code = _code_file(old), _code_file(new)
    if old_code and new_code:
        diffs.append(("Source code", _diff(old_code.text, new_code.text)))
    diffs.append(("Manifest", _diff(_indented_spec(old), _indented_spec(new))))
    return diffs


def _indented_spec(implementation: Implementation) -> str:
    return json.dumps(implementation.manifest.spec, indent=2, ensure_ascii=False)


def _diff(old: str, new: str) -> list[DiffLine]:
    old_lines, new_lines = old.splitlines(), new.splitlines()
    if max(len(old_lines), len(new_lines)) > MOST_LINES_COMPARED:
        return [DiffLine("muted", f"Files of more than {MOST_LINES_COMPARED:,} lines are not compared here.")]

    # The first two lines would name the files.
    lines = list(unified_diff(old_lines, new_lines, lineterm=""))[2:]
    if not lines:
        return [DiffLine("muted", "No line differs.")]
    return [DiffLine(_DIFF_CLASSES.get(line[0], ""), line) for line in lines]
