"""The parts of a run's page that come from this app."""

from django import template
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from attestations.composer import Composer
from attestations.composers import attestation_composer, report_composer
from attestations.display import note_list_context
from attestations.drafts import draft_for
from runs.models import Run

register = template.Library()


@register.simple_tag(takes_context=True)
def notes_section(context: template.Context, run: Run, place: str | None = None) -> SafeString:
    request = context["request"]
    section = note_list_context(request, run, place)
    section["form"] = _folded(attestation_composer(run), request)
    section["card"] = run.group.gpu.name
    return render_to_string("attestations/section.html", section)


@register.simple_tag(takes_context=True)
def report_form(context: template.Context, run: Run) -> SafeString:
    return _folded(report_composer(run), context["request"])


def _folded(composer: Composer, request: HttpRequest) -> SafeString:
    """The form behind its title. It starts open if it holds a draft."""
    context = {
        "open": bool(draft_for(request, composer.url)),
        "title": composer.title,
        "form": composer.html(request),
    }
    return render_to_string("attestations/folded.html", context)
