"""Filters that every template has."""

from django import template
from django.utils.safestring import SafeString

from backplane.templating import render_cached
from kernelindex_kit.policy import figures
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import Notice, in_brief

register = template.Library()
register.filter("figure", figures.figure)
register.filter("significant", figures.significant)
register.filter("in_brief", in_brief)


@register.filter
def thousands(count: int) -> str:
    return f"{count:,}"


@register.filter
def evidence_badge(evidence: int) -> SafeString:
    level = Level(evidence)
    return render_cached("runs/evidence_badge.html", slug=level.slug, label=level.label)


@register.filter
def standing(notices: list[Notice], form: str = "badges") -> str:
    """A run's notices as badges or, with "explained", as paragraphs."""
    if not notices:
        return ""
    return render_cached("runs/standing.html", notices=tuple(notices), explained=form == "explained")


@register.filter
def fact_rows(facts: list[tuple[str, str]]) -> SafeString:
    """The inside of a `<dl class="facts">`."""
    return render_cached("runs/fact_rows.html", facts=tuple(facts))
