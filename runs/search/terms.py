"""What an operation is found under: pairs of a text and the sense in which it applies."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from kernelindex_kit.policy.sources import known_source
from runs.models import Operation
from runs.search.shelf import Shelf, axis_spellings
from runs.search.vocabulary import broader, synonyms
from runs.search.words import atoms_of, essence_of, terms_in, tokens_of, whole_term

Pair = tuple[str, str]

# Words, the most telling first.
NAMED, SYNONYM, RELATED, MENTIONED = WORD_SENSES = ("named", "synonym", "related", "mentioned")
FAMILY, FULL_NAME = "family", "full name"
# Sizes.
CONSTANT, MEASURED, REPEATED = "constant", "measured", "repeated"
# The empty text holds what does not depend on the query. The merit's bits are the senses "merit 0" and up.
LISTED, RUN, MERIT, MERIT_BITS = "listed", "run", "merit", 8
_SOURCE_FILLERS = terms_in("bench trace csv eval local report mode gpu")


def models_of(operation: Operation) -> list[str]:
    return [tag.removeprefix("model:") for tag in operation.tags if tag.startswith("model:")]


def word_pairs(operation: Operation, aliases: list[str]) -> set[Pair]:
    named = terms_in(operation.title)
    same = synonyms(named)
    family = terms_in(operation.family)
    # The other tags are the source's own notes, such as "status-verified", which is not our evidence level.
    notes = [tag for tag in operation.tags if not tag.startswith(("model:", "status-"))]
    related = set(family).union(*map(terms_in, [operation.slug, *aliases, *models_of(operation)]))
    related |= synonyms(related) | broader(same | related)
    described = " ".join([operation.manifest.metadata.get("description", "")[:400], *notes])
    mentioned = terms_in(re.sub(r"\b\w?\d\w*", "", described), 1)
    pairs = {(term, FAMILY) for term in family | synonyms(family)}
    pairs |= {(whole_term(name), FULL_NAME) for name in (operation.slug, operation.title, *aliases)}
    seen: set[str] = set()
    for sense, terms in zip(WORD_SENSES, (named, same, related, mentioned), strict=True):
        pairs |= {(term, sense) for term in terms - seen}
        seen |= terms
    return {pair for pair in pairs if pair[0]}


def merit_pairs(operation: Operation) -> Iterator[Pair]:
    """Among equal matches, the operation whose name says least else leads, and then the most measured one."""
    essence = essence_of(operation.title)
    # "Rotary position embedding" is one thing, however many words it takes. Whoever wants a backward pass says so.
    words = min(2, len(essence)) if synonyms([whole_term(" ".join(essence))]) else len(essence)
    words = max(1, words)
    if "backward" in essence:
        words += 4
    merit = 16 * max(0, 15 - words) + min(31, 3 * operation.run_count.bit_length())
    yield "", LISTED
    if operation.run_count:
        yield "", RUN
    yield from (("", f"{MERIT} {bit}") for bit in range(MERIT_BITS) if merit >> bit & 1)


def size_text(axis: str, value: int) -> str:
    return f"{axis}={value}"


def step_text(axis: str, value: int, steps: int = 0) -> str:
    """Sizes of about the same magnitude share a step. There are two to each doubling."""
    return f"{axis}~{round(2 * math.log2(value or 1)) + steps}"


def size_pairs(shelf: Shelf) -> set[Pair]:
    measured = {(axis, value) for offer in shelf.offers for axis, values in offer.sizes.items() for value in values}
    constant = {(axis, value) for axis, values in shelf.constants.items() for value in values}
    counts = Counter(value for _, value in constant)
    return {(size_text("", value), REPEATED) for value, count in counts.items() if count > 1} | {
        (text, sense)
        for sense, sizes in ((CONSTANT, constant), (MEASURED, measured))
        for axis, value in sizes
        for text in _size_texts(axis, value)
    }


@lru_cache(maxsize=4096)
def _size_texts(axis: str, value: int) -> list[str]:
    return [text(name, value) for name in ("", *axis_spellings(axis)) for text in (size_text, step_text)]


def facet_pairs(kind: str, value: str, terms: Iterable[str]) -> Iterator[Pair]:
    return ((term, f"{kind}:{value}") for term in terms if term)


def dtype_pairs(named: Iterable[str], shelf: Shelf) -> set[Pair]:
    """An operation can have a dtype and a GPU without having that dtype on that GPU, so each such couple is a term."""
    couples = {(dtype, offer.gpu) for offer in shelf.offers for dtype in offer.dtypes}
    dtypes = {*named, *(dtype for dtype, _ in couples)}
    return {(dtype, f"dtype:{dtype}") for dtype in dtypes} | {(dtype, on_gpu(gpu)) for dtype, gpu in couples}


def on_gpu(slug: str) -> str:
    return f"dtype on {slug}"


@lru_cache(maxsize=4096)
def origin_pairs(kind: str, value: str, name: str) -> tuple[Pair, ...]:
    """For a run's source, author, implementation, licence or language."""
    terms = {whole_term(value), whole_term(name)}
    if kind == "source":
        terms |= terms_in(value) - _SOURCE_FILLERS | {whole_term(known_source(value).name)}
    elif kind == "license":
        terms |= terms_in(" ".join(atoms_of(value)[:3]))
    # "KernelBot user 7" is only found in full, as hundreds of authors share its words.
    elif not any(token.isdigit() for token in tokens_of(name)):
        terms |= {term for term in terms_in(name, 2) if len(term) > 2 and not term.isdigit()}
    return tuple(facet_pairs(kind, value, terms))
