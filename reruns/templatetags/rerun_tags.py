"""Reruns on any page: the section on a run's, and a rerun's badge."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from backplane.templating import render_cached
from reruns.evidence import own_cases_of
from reruns.models import Rerun
from reruns.needed_files import NeededFile
from reruns.section import section_of
from reruns.status import badge_of
from runs.models import Run

register = template.Library()


@register.inclusion_tag("reruns/section.html", takes_context=True)
def rerun_section(context: template.Context, run: Run, files: list[NeededFile]) -> dict[str, Any]:
    return {"run": run, "section": section_of(context["request"], run, files)}


@register.inclusion_tag("reruns/own_cases.html")
def own_cases(rerun: Rerun) -> dict[str, Any]:
    return {"decisions": own_cases_of(rerun)}


@register.filter
def rerun_badge(rerun: Rerun) -> SafeString:
    return render_cached("reruns/badge.html", badge=badge_of(rerun))
