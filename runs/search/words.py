"""Text as search reads it, the same for an operation's names and for a query.

A token is a run of letters and digits (`conv2d`), and an atom a run of only one or the other (conv, 2, d). A term is
one or more atoms joined, without their endings, and is what the index stores.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

LONGEST_PHRASE = 4
LONGEST_TERM = 100
LONGEST_WORD = 20

_FILLERS = frozenset(
    """
    a an and any are at be by can do does for from how i in is it its me my of on or run runs that the there this
    to using vs was we what whats which who with you benchmark benchmarks best fast faster fastest find gpu gpus
    implementation implementations kernel kernels latency op operation optimized perf performance quickest result
    results s problem rows shape show speed standard tokens trust
    """.split()  # noqa: SIM905
)
# Where a name in camel case divides into words.
_CAMEL = re.compile(r"(?<=[a-z]{3})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z][A-Z]{2})(?=[A-Z][a-z])")
_TOKEN = re.compile(r"(?:[^\W_]+|(?<=[0-9])\.(?=[0-9]))+")
_ATOM = re.compile(r"[0-9]+|[^0-9.]+")
_ENDING = re.compile(r"(?<=[a-z]{3})(?:(?<![su])s|ing|ed|es|e)(?![a-z])")
_SIZE_OR_SHAPE = re.compile(r"(?!.*fp|bf)[a-z]{0,4}[0-9]+|[0-9]d|square|input")


def plain(text: str) -> str:
    """In lower case, and without accents."""
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).lower()


def tokens_of(text: str) -> list[str]:
    """The runs of letters and digits, without the words that only make a sentence of them."""
    return [token for token in _TOKEN.findall(plain(text)) if token not in _FILLERS]


def atoms_of(text: str) -> list[str]:
    """`Conv2d` gives conv, 2 and d."""
    return [atom for token in tokens_of(text) for atom in _ATOM.findall(token)]


@lru_cache(maxsize=8192)
def _joined(atoms: tuple[str, ...]) -> str:
    text = atoms[0] if atoms else ""
    for atom in atoms[1:]:
        # So that the 3 and 1 of `llama 3.1` do not become 31.
        if text[-1].isdigit() and atom.isdigit():
            text += "."
        text += atom
    return _ENDING.sub("", text)[:LONGEST_TERM]


def term_of(atoms: Sequence[str]) -> str:
    """Spaces and endings are dropped, so `rms norms` and `RMSNorm` are one term."""
    return _joined(tuple(atoms))


def whole_term(text: str) -> str:
    return term_of(atoms_of(text))


def phrases(atoms: Sequence[str], longest: int = LONGEST_PHRASE) -> Iterator[tuple[range, str]]:
    """Every short stretch of atoms with its term, the longest first."""
    for length in range(min(longest, len(atoms)), 0, -1):
        for start in range(len(atoms) - length + 1):
            yield range(start, start + length), term_of(atoms[start : start + length])


@lru_cache(maxsize=2048)
def terms_in(name: str, longest: int = LONGEST_PHRASE) -> frozenset[str]:
    """The terms of a name, with `LeakyReLU` read both as one word and as two."""
    terms: set[str] = set()
    for reading in _readings(name):
        terms.update([term for _, term in phrases(atoms_of(reading), longest)])
    return frozenset(terms)


def _readings(name: str) -> set[str]:
    return {name, _CAMEL.sub(" ", name)}


@lru_cache(maxsize=2048)
def spellings_in(name: str) -> frozenset[str]:
    """The words of a name with their endings, alone and run together in pairs."""
    spelt = set()
    for reading in _readings(name):
        atoms = atoms_of(reading)
        spelt.update(atoms)
        spelt.update(first + second for first, second in pairwise(atoms))
    return frozenset(word for word in spelt if word.isalpha() and 2 < len(word) <= LONGEST_WORD)


def essence_of(name: str) -> list[str]:
    """The words of a name, without those that only give a size or shape, such as `h4096` and `square input`."""
    tokens = tokens_of(_CAMEL.sub(" ", name))
    return [token for token in tokens if not _SIZE_OR_SHAPE.fullmatch(token)]
