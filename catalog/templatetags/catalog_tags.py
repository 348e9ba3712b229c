from django import template
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from catalog.physical_sense import amount, rates_of, share
from catalog.plain_text import among
from catalog.ratios import percent
from catalog.reads.runs import Entry
from catalog.search_wording import LEVEL_MEANINGS
from runs.models import Run

register = template.Library()
register.filter("amount", amount)
register.filter("share", share)
register.filter("among", among)


@register.simple_tag
def physical_sense(run: Run) -> str:
    if not (found := rates_of(run)):
        return ""
    text = " · ".join(", ".join(filter(None, (amount(rate), share(rate)))) for rate in found)
    if any(rate.fits_cache and (rate.share or 0) > 1 for rate in found):
        text += " (the data fits in the cache)"
    return format_html(
        '<p class="physical small">{} · <a href="/docs/catalog#physical-sense">how this is derived</a></p>', text
    )


@register.filter
def meaning(evidence: int) -> str:
    return LEVEL_MEANINGS[evidence]


@register.filter
def margin(run: Run | Entry) -> str:
    """The farther end of its 95% interval. At three digits, the two ends themselves would mostly read the same."""
    if run.low is None or run.high is None or not run.value:
        return ""
    return f"±{percent(max(run.high - run.value, run.value - run.low) / run.value)}"


@register.filter
def models_among(tags: list[str]) -> str:
    """The models that an operation was captured from, each as a search."""
    names = [tag.removeprefix("model:") for tag in tags if tag.startswith("model:")]
    return format_html_join(", ", '<a href="/search?{}">{}</a>', ((urlencode({"q": name}), name) for name in names[:6]))


@register.filter
def is_web_address(text: str) -> bool:
    """Manifests can hold any text as an address, `javascript:` included."""
    return text.startswith(("https://", "http://"))
