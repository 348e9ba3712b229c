"""The bar that shows one run's value beside its neighbours'."""

from django.utils.safestring import SafeString

from backplane.templating import render_cached


def interval_bar(value: float, low: float | None, high: float | None, *, scale: float) -> SafeString:
    """A bar from zero, full at `scale`, with the 95% interval. It goes in a table row that gives the number."""
    positions = {"width": _percent(value, scale)}
    if low is not None and high is not None:
        positions["low"] = _percent(low, scale)
        positions["high"] = _percent(high, scale)
    return render_cached("runs/interval_bar.html", **positions)


def _percent(value: float, scale: float) -> str:
    share = min(max(value / scale, 0), 1)
    return f"{share:.1%}"
