"""What the search page and the API say about a query and its results."""

from typing import NamedTuple

from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.sources import known_source
from runs.search.best_runs import ShownRun
from runs.search.matching import DroppedFilter
from runs.search.outlines import MissingSize
from runs.search.query import LEVELS, Part, Query
from runs.search.results import SearchHit, SearchResults

MOST_UNKNOWN_WORDS = 3
# Any other kind of term is shown by its own name.
_KIND_LABELS = {"gpu": "GPU", "license": "licence", "words": "", "size": ""}
# A GPU term without a digit is an architecture, such as Hopper, unless it is one of these.
_ACRONYMS = ("amd", "nvidia", "cpu")


class Term(NamedTuple):
    kind: str
    label: str
    # The query with this term taken out.
    without: str


def terms(query: Query) -> list[Term]:
    return [Term(part.kind, _label(part), _without(part, query)) for part in query.parts]


def kind_label(kind: str) -> str:
    return _KIND_LABELS.get(kind, kind)


def notices(results: SearchResults) -> list[str]:
    """A sentence for each way in which the query was not taken as it was typed."""
    query = results.query
    sentences = [f"Read “{typed}” as “{meant}”." for typed, meant in query.corrected.items()]
    if query.unknown and results.total:
        quoted = [f"“{word}”" for word in query.unknown[:MOST_UNKNOWN_WORDS]]
        sentences.append(f"Nothing is named {' or '.join(quoted)}.")
    sentences += dropped_filters(results)
    if any(part.kind == "trust" and part.label not in LEVELS for part in query.parts):
        sentences.append(f"The evidence levels are {', '.join(LEVELS)}.")
    if query.cut:
        sentences.append("The query is long, so only its beginning was used.")
    return sentences


def dropped_filters(results: SearchResults) -> list[str]:
    if not results.total:
        return []
    return [_why_dropped(dropped) for dropped in results.dropped]


def why_no_run(hit: SearchHit) -> str:
    if hit.other_gpu:
        return f"Measured on {hit.other_gpu}"
    return "No ranked run" if hit.run_count else "No runs yet"


def byline(run: ShownRun) -> str:
    """Its implementation, its rank and its source. The author is named unless one of those already does so."""
    source = known_source(run.source, run.source_name).name
    name = run.implementation
    if not run.author.startswith((run.implementation, source)):
        name += f" by {run.author}"
    return f"{name} · {_rank(run)} · {source}"


def before_nearest_sizes(missing: MissingSize) -> str:
    """The start of a sentence, which the nearest measured sizes complete."""
    asked = missing.size.value
    if any(size == asked for size, _ in missing.nearest):
        return f"Measured at {asked} only in another group: {missing.axis} ="
    return f"Not measured at {asked}. Nearest: {missing.axis} ="


def _without(part: Part, query: Query) -> str:
    return " ".join(other.typed for other in query.parts if other is not part)


def _rank(run: ShownRun) -> str:
    if not run.rank:
        return "not ranked"
    return f"rank {run.rank} of {run.size}" if run.size > 1 else "no rival in its group"


def _why_dropped(dropped: DroppedFilter) -> str:
    named = _kind_and_label(dropped.part)
    if not dropped.beside:
        return f"No match has a run with {named}, so these are the other results."
    kept = " and ".join(_kind_and_label(part) for part in dropped.beside)
    return f"Some matches have {named}, but none with {kept}. These are the results for {kept}."


def _kind_and_label(part: Part) -> str:
    return f"{kind_label(part.kind)} {_label(part)}"


def _label(part: Part) -> str:
    if part.kind == "gpu":
        return _gpu_label(part.label)
    if part.kind == "trust" and part.label in LEVELS and LEVELS[part.label] < max(Level):
        return f"{part.label} or better"
    return part.label


def _gpu_label(name: str) -> str:
    if name.isalpha() and name not in _ACRONYMS:
        return name.title()
    return name.upper().replace("PCIE", "PCIe")
