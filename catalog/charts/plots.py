"""Line and scatter plots, laid out for the template catalog/partials/plot.html.

A position is a percentage from the left or the top, as text with one decimal. It is marked as safe, since a plot has
hundreds of them and digits need no escaping.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from django.utils.safestring import SafeString

from catalog.charts.scales import Scale
from kernelindex_kit.policy.notices import Notice

# How a series' points are joined: not at all, by straight lines, or by a level line and then a drop.
Join = Literal["none", "line", "step"]


@dataclass(frozen=True, slots=True)
class Point:
    x: float
    y: float
    url: str
    # Shown on hover.
    title: str
    # Those of the run behind the point.
    notices: Sequence[Notice]
    is_current: bool

    @property
    def is_in_doubt(self) -> bool:
        return any(notice.tone != "plain" for notice in self.notices)


@dataclass(frozen=True, slots=True)
class PlacedSeries:
    # The `d` of an SVG path through the points. Empty if they are not joined.
    path: str
    # Each point after its left and top positions.
    marks: list[tuple[str, str, Point]]


@dataclass(frozen=True, slots=True)
class Plot:
    # Each tick's position, with its label.
    x_ticks: list[tuple[str, str]]
    y_ticks: list[tuple[str, str]]
    series: list[PlacedSeries]
    # What the caption must say about the scales and the marks.
    remarks: str


def lay_out(series: Sequence[Sequence[Point]], x_scale: Scale, y_scale: Scale, join: Join) -> Plot:
    """The points of each series are in order of x."""
    placed = []
    for points in series:
        marks = [(_left(point.x, x_scale), _top(point.y, y_scale), point) for point in points]
        placed.append(PlacedSeries(_path(marks, join), marks))
    return Plot(
        x_ticks=[(_left(value, x_scale), label) for value, label in x_scale.ticks],
        y_ticks=[(_top(value, y_scale), label) for value, label in y_scale.ticks],
        series=placed,
        remarks=_remarks(series, x_scale, y_scale),
    )


def _left(value: float, scale: Scale) -> str:
    return SafeString(f"{scale.percent(value):.1f}")


def _top(value: float, scale: Scale) -> str:
    return SafeString(f"{100 - scale.percent(value):.1f}")


def _path(marks: list[tuple[str, str, Point]], join: Join) -> str:
    if join == "none":
        return ""
    commands: list[str] = []
    for left, top, _ in marks:
        if not commands:
            commands.append(f"M{left} {top}")
        elif join == "step":
            commands.append(f"H{left}V{top}")
        else:
            commands.append(f"L{left} {top}")
    return "".join(commands)


def _remarks(series: Sequence[Sequence[Point]], x_scale: Scale, y_scale: Scale) -> str:
    sentences = []
    if x_scale.logarithmic and y_scale.logarithmic:
        sentences.append("Both scales are logarithmic.")
    elif x_scale.logarithmic:
        sentences.append("The horizontal scale is logarithmic.")
    elif y_scale.logarithmic:
        sentences.append("The vertical scale is logarithmic.")
    if any(point.is_in_doubt for point in chain.from_iterable(series)):
        sentences.append("A number marked “!” is in doubt, and the table below says why.")
    return " ".join(sentences)
