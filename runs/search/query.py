"""A query as search understands it. `runs.search.query_reading` makes one from what was typed."""

from collections import defaultdict
from dataclasses import dataclass, field

from kernelindex_kit.policy.evidence import Level
from runs.search.lexicon import Lexicon
from runs.search.outlines import Size

FACETS = ("gpu", "dtype", "source", "license", "trust", "author", "language", "implementation")
LEVELS = {level.slug: level for level in Level}


@dataclass(slots=True)
class Part:
    """A piece of the query that can be taken out of it."""

    # "words", "size" or one of FACETS.
    kind: str
    # The text that stands for it in a query, and its value as a reader sees it.
    typed: str
    label: str
    term: str = ""
    size: Size | None = None
    # Written as `gpu:h100`, so it holds even if no operation passes it. A bare `h100` would then be dropped.
    strict: bool = False


@dataclass(slots=True)
class Query:
    lexicon: Lexicon = field(default_factory=Lexicon)
    parts: list[Part] = field(default_factory=list)
    # The words, sizes and dtypes in their order, as names have them.
    atoms: list[str] = field(default_factory=list)
    phrases: list[tuple[range, str]] = field(default_factory=list)
    # The positions of those atoms that are words, and not pieces of a size or a dtype.
    words: list[int] = field(default_factory=list)
    sizes: list[Size] = field(default_factory=list)
    # Each misspelt word with how it was read, and those for which no reading was found.
    corrected: dict[str, str] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    # It was too long, and only its start was read.
    cut: bool = False

    def filters(self) -> dict[str, list[Part]]:
        """By kind, in the order of `FACETS`."""
        kinds = defaultdict(list)
        for part in self.parts:
            kinds[part.kind].append(part)
        return {kind: kinds[kind] for kind in FACETS if kind in kinds}
