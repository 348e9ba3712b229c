"""Where a file came from, and its licence, on any page."""

import re

from django import template
from django.utils.safestring import SafeString

from backplane.templating import render_cached
from kernelindex_kit.records.artifact import Provenance

register = template.Library()

_COMMIT = re.compile(r"\b([0-9a-f]{7})[0-9a-f]{33}\b")


@register.filter
def origin(given: Provenance | None) -> SafeString:
    if not given or not given["url"]:
        return SafeString()
    short_url = _COMMIT.sub(r"\1", given["url"].removeprefix("https://"))
    return render_cached("runs/origin.html", url=given["url"], short_url=short_url)


@register.filter
def terms(given: Provenance | None) -> SafeString:
    if not given or not (given["license"] or given["notice"]):
        return SafeString()
    return render_cached("runs/terms.html", license=given["license"], notice=given["notice"])
