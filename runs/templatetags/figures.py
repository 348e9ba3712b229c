"""Filters that every template has."""

from functools import lru_cache
from html import escape

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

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
    return format_html('<span class="badge {}">{}</span>', level.slug, level.label)


@register.filter
def standing(notices: list[Notice], form: str = "badges") -> str:
    """A run's notices as badges or, with "explained", as paragraphs."""
    return _drawn(tuple(notices), form) if notices else ""


@lru_cache(maxsize=256)
def _drawn(notices: tuple[Notice, ...], form: str) -> str:
    """The repeats in a list share their notices."""
    return render_to_string("runs/standing.html", {"notices": notices, "explained": form == "explained"})


@register.filter
def fact_rows(facts: list[tuple[str, str]]) -> SafeString:
    """The inside of a `<dl class="facts">`."""
    return mark_safe("".join([f"<dt>{escape(label)}</dt><dd>{escape(value)}</dd>" for label, value in facts]))
