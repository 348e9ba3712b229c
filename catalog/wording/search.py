"""What a page and the API say about a query and its results."""

from typing import NamedTuple

from runs.search.matching import DroppedFilter
from runs.search.outlines import MissingSize
from runs.search.query import LEVELS, Part, Query
from runs.search.results import SearchResults

_KINDS = {"gpu": "GPU", "license": "licence", "words": "", "size": ""}
LEVEL_MEANINGS = (
    "not verified here",
    "code and raw data held, not verified here",
    "confirmed by a controlled rerun",
    "reproduced by two operators",
)


class Chip(NamedTuple):
    kind: str
    label: str
    # The query with this part taken out.
    without: str


def chips(query: Query) -> list[Chip]:
    return [
        Chip(part.kind, _label(part), " ".join(other.typed for other in query.parts if other is not part))
        for part in query.parts
    ]


def kind_label(kind: str) -> str:
    return _KINDS.get(kind, kind)


def notices(results: SearchResults) -> list[str]:
    query = results.query
    said = [f"Read “{typed}” as “{meant}”." for typed, meant in query.corrected.items()]
    if query.unknown and results.total:
        said.append(f"Nothing is named {' or '.join(f'“{word}”' for word in query.unknown[:3])}.")
    said += dropped_filters(results)
    if any(part.kind == "trust" and part.label not in LEVELS for part in query.parts):
        said.append(f"The evidence levels are {', '.join(LEVELS)}.")
    if query.cut:
        said.append("The query is long, so only its beginning was used.")
    return said


def dropped_filters(results: SearchResults) -> list[str]:
    return list(map(_dropped_filter, results.dropped)) if results.total else []


def missed(miss: MissingSize) -> str:
    """What leads up to the list of the nearest values."""
    if any(value == miss.size.value for value, _ in miss.nearest):
        return f"Measured at {miss.size.value} only in another group: {miss.axis} ="
    return f"Not measured at {miss.size.value}. Nearest: {miss.axis} ="


def _dropped_filter(dropped: DroppedFilter) -> str:
    named = _named(dropped.part)
    if not dropped.beside:
        return f"No match has a run with {named}, so these are the other results."
    beside = " and ".join(map(_named, dropped.beside))
    return f"Some matches have {named}, but none with {beside}. These are the results for {beside}."


def _named(part: Part) -> str:
    return f"{kind_label(part.kind)} {_label(part)}"


def _label(part: Part) -> str:
    if part.kind == "gpu":
        family = part.label.isalpha() and part.label not in ("amd", "nvidia", "cpu")
        return part.label.title() if family else part.label.upper().replace("PCIE", "PCIe")
    return f"{part.label} or better" if part.kind == "trust" and part.label in list(LEVELS)[:-1] else part.label
