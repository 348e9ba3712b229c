"""The filters of the catalog's templates. Those that every app has are in runs.templatetags.figures."""

from django import template

from catalog.links import is_web_address, search_url
from catalog.reads.directories import short_digest
from catalog.wording.rates import rate_amount, share_of_peak
from catalog.wording.runs import evidence_meaning, margin, rank_among

MOST_MODELS = 6

register = template.Library()
register.filter(evidence_meaning)
register.filter(is_web_address)
register.filter(margin)
register.filter(rank_among)
register.filter(rate_amount)
register.filter(share_of_peak)
register.filter(short_digest)


@register.filter
def model_searches(tags: list[str]) -> list[tuple[str, str]]:
    """The models that an operation's tags say it was captured from, each with the address of a search for it."""
    names = [tag.removeprefix("model:") for tag in tags if tag.startswith("model:")]
    return [(name, search_url(name)) for name in names[:MOST_MODELS]]
