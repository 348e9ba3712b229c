"""What an operation is found under: pairs of a text and the sense in which it applies."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from kernelindex_kit.policy.sources import known_source
from runs.models import Operation
from runs.search.outlines import OperationOutline, Size, Sizes, axis_spellings
from runs.search.vocabulary import broader, synonyms
from runs.search.words import atoms_of, essence_of, terms_in, tokens_of, whole_term

# A text, and the sense in which it applies.
type Pair = tuple[str, str]

# The senses of a word, the most telling first. It is in the operation's title, or means the same as one that is.
NAMED = "named"
SYNONYM = "synonym"
# It is in the operation's family, slug, aliases or models, or names a broader kind of operation.
RELATED = "related"
# It is only in the description or the source's tags.
MENTIONED = "mentioned"
WORD_SENSES = (NAMED, SYNONYM, RELATED, MENTIONED)
FAMILY = "family"
FULL_NAME = "full name"

# The senses of a size: the operation fixes it, has been measured at it, or fixes it on several axes.
CONSTANT = "constant"
MEASURED = "measured"
REPEATED = "repeated"
# How many steps from a size still count as near it.
NEAR_STEPS = 3

# The senses of the empty text, which holds what does not depend on the query: every operation, and those with a run.
LISTED = "listed"
RUN = "run"
# An operation's merit is under the empty text too, as a sense for each of its bits.
MERIT_BITS = 8

_SOURCE_FILLERS = terms_in("bench trace csv eval local report mode gpu")


def models_of(operation: Operation) -> list[str]:
    return [tag.removeprefix("model:") for tag in operation.tags if tag.startswith("model:")]


def word_pairs(operation: Operation, aliases: list[str]) -> set[Pair]:
    named = terms_in(operation.title)
    same = synonyms(named)
    family = terms_in(operation.family)
    # The other tags are the source's own notes, such as "status-verified", which is not our evidence level.
    notes = [tag for tag in operation.tags if not tag.startswith(("model:", "status-"))]
    related = set(family)
    for name in (operation.slug, *aliases, *models_of(operation)):
        related |= terms_in(name)
    related |= synonyms(related) | broader(same | related)
    description = operation.manifest.metadata.get("description", "")[:400]
    without_numbers = re.sub(r"\b\w?\d\w*", "", " ".join([description, *notes]))
    mentioned = terms_in(without_numbers, longest=1)

    pairs = {(term, FAMILY) for term in family | synonyms(family)}
    pairs |= {(whole_term(name), FULL_NAME) for name in (operation.slug, operation.title, *aliases)}
    # A term has only the most telling of its senses.
    seen: set[str] = set()
    for sense, terms in ((NAMED, named), (SYNONYM, same), (RELATED, related), (MENTIONED, mentioned)):
        pairs |= {(term, sense) for term in terms - seen}
        seen |= terms
    return {(text, sense) for text, sense in pairs if text}


def merit_sense(bit: int) -> str:
    return f"merit {bit}"


def merit_pairs(operation: Operation) -> Iterator[Pair]:
    yield "", LISTED
    if operation.run_count:
        yield "", RUN
    merit = _merit(operation)
    for bit in range(MERIT_BITS):
        if merit >> bit & 1:
            yield "", merit_sense(bit)


def _merit(operation: Operation) -> int:
    """What orders equal matches: a short name, so that "RMSNorm" leads "Fused add RMSNorm", and then many runs."""
    essence = essence_of(operation.title)
    word_count = max(1, len(essence))
    # "Rotary position embedding" is one thing, however many words it takes.
    if synonyms([whole_term(" ".join(essence))]):
        word_count = min(2, word_count)
    # Whoever wants a backward pass says so.
    if "backward" in essence:
        word_count += 4
    for_brevity = 16 * max(0, 15 - word_count)
    for_runs = min(31, 3 * operation.run_count.bit_length())
    return for_brevity + for_runs


def size_text(axis: str, value: int) -> str:
    return f"{axis}={value}"


def step_text(axis: str, value: int, steps: int = 0) -> str:
    """Sizes of about the same magnitude share a step. There are two to each doubling."""
    return f"{axis}~{round(2 * math.log2(value or 1)) + steps}"


def size_texts(size: Size) -> list[list[str]]:
    """The texts that a query's size is looked up under: its own, and then those ever further from it on both sides."""
    texts = [[size_text(size.axis, size.value)]]
    for steps in range(NEAR_STEPS + 1):
        texts.append([step_text(size.axis, size.value, -steps), step_text(size.axis, size.value, steps)])
    return texts


def size_pairs(outline: OperationOutline) -> set[Pair]:
    constant = _axes_and_values([outline.constants])
    measured = _axes_and_values(group.sizes for group in outline.groups)
    axis_counts = Counter(value for _, value in constant)
    pairs = {(size_text("", value), REPEATED) for value, count in axis_counts.items() if count > 1}
    for sense, sizes in ((CONSTANT, constant), (MEASURED, measured)):
        for axis, value in sizes:
            pairs.update([(text, sense) for text in _texts_of_axis(axis, value)])
    return pairs


def _axes_and_values(all_sizes: Iterable[Sizes]) -> set[tuple[str, int]]:
    found = set()
    for sizes in all_sizes:
        for axis, values in sizes.items():
            for value in values:
                found.add((axis, value))
    return found


@lru_cache(maxsize=4096)
def _texts_of_axis(axis: str, value: int) -> list[str]:
    """Under each of the axis's spellings, and under none."""
    texts = []
    for spelling in ("", *axis_spellings(axis)):
        texts += [size_text(spelling, value), step_text(spelling, value)]
    return texts


def facet_pairs(kind: str, value: str, terms: Iterable[str]) -> Iterator[Pair]:
    return ((term, f"{kind}:{value}") for term in terms if term)


def dtype_pairs(named: Iterable[str], outline: OperationOutline) -> set[Pair]:
    """An operation can have a dtype and a GPU without having that dtype on that GPU, so each such couple is a term."""
    couples = {(dtype, group.gpu) for group in outline.groups for dtype in group.dtypes}
    dtypes = set(named) | {dtype for dtype, _ in couples}
    pairs = {(dtype, f"dtype:{dtype}") for dtype in dtypes}
    pairs |= {(dtype, on_gpu(gpu)) for dtype, gpu in couples}
    return pairs


def on_gpu(slug: str) -> str:
    return f"dtype on {slug}"


@lru_cache(maxsize=4096)
def origin_pairs(kind: str, value: str, name: str) -> tuple[Pair, ...]:
    """For a run's source, author, implementation, licence or language."""
    terms = {whole_term(value), whole_term(name)}
    if kind == "source":
        terms |= terms_in(value) - _SOURCE_FILLERS
        terms.add(whole_term(known_source(value).name))
    elif kind == "license":
        terms |= terms_in(" ".join(atoms_of(value)[:3]))
    # "KernelBot user 7" is only found in full, as hundreds of authors share its words.
    elif not any(token.isdigit() for token in tokens_of(name)):
        terms |= {term for term in terms_in(name, longest=2) if len(term) > 2 and not term.isdigit()}
    return tuple(facet_pairs(kind, value, terms))
