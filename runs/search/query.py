"""Reading a query: its words, sizes and filters, with the operations that each leads to."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from backplane.prepared import rows_among
from kernelindex_kit.policy.evidence import Level
from runs.models import Term
from runs.search.bitmaps import union, unpacked
from runs.search.shelf import Size
from runs.search.spelling import guesses
from runs.search.terms import MENTIONED, NAMED, RELATED, SYNONYM, WORD_SENSES, size_text, step_text
from runs.search.vocabulary import AXIS_WORDS, KNOWN_GPUS, REWRITES, dtype_named
from runs.search.words import LONGEST_PHRASE, atoms_of, phrases, plain, term_of, tokens_of, whole_term

MOST_CHARACTERS = 300
MOST_ATOMS = 24
MOST_PARTS = 8
MOST_GUESSES = 3
# In tokens, as in `claude-opus-4-1-20250805_triton_4e1c2a`.
LONGEST_NAME = 8
STEPS = 3
FACETS = ("gpu", "dtype", "source", "license", "trust", "author", "language", "implementation")
LEVELS = {level.slug: level for level in Level}

_NUMBER = r"[0-9]{1,12}k?"
_FACET = re.compile(rf'\b({"|".join(FACETS)}|licence)[:=] ?(?:"([^"]*)"?|([^\s,?]+))')
_AXIS = re.compile(
    rf"\b(?:([a-z]\w{{0,60}}) ?[:=] ?|({'|'.join(AXIS_WORDS.values())})(?: of)? |([mnk]) )({_NUMBER})\b(?![.x]\d)"
)
_SHAPE = re.compile(rf"\b{_NUMBER}(?: ?[x×*] ?{_NUMBER})+\b")
_SIZE = re.compile(rf"([a-z]{{0,3}})({_NUMBER})")


def _terms(texts: list[str]) -> QuerySet[Term, Any]:
    return Term.objects.filter(text__in=texts).values_list("text", "sense", "operations")


class Lexicon:
    """The part of the index that one query needs."""

    def __init__(self) -> None:
        self._senses: dict[str, dict[str, int]] = {}

    def load(self, texts: Iterable[str]) -> None:
        if unread := set(texts) - self._senses.keys():
            self._senses |= {text: {} for text in unread}
            for text, sense, data in rows_among(_terms, unread):
                self._senses[text][sense] = unpacked(data)

    def senses(self, text: str) -> dict[str, int]:
        return self._senses.get(text, {})

    def under(self, text: str, *senses: str) -> int:
        found = self.senses(text)
        return union(found[sense] for sense in senses if sense in found) if found else 0

    def has_other_meaning(self, text: str) -> bool:
        """Whether it is more than the name of an implementation, or a word in some description."""
        senses = self.senses(text).keys() - {MENTIONED}
        return text in KNOWN_GPUS or any(not sense.startswith("implementation:") for sense in senses)

    def facet(self, kind: str, text: str) -> dict[str, int]:
        """The values of one kind that a text names, each with its operations."""
        found = self.senses(text).items()
        return {sense.partition(":")[2]: operations for sense, operations in found if sense.startswith(f"{kind}:")}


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
    # A filter written as `gpu:h100` holds even if nothing is left. One read from a bare word gives way.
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
    corrected: dict[str, str] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    cut: bool = False

    def filters(self) -> dict[str, list[Part]]:
        kinds = defaultdict(list)
        for part in self.parts:
            kinds[part.kind].append(part)
        return {kind: kinds[kind] for kind in FACETS if kind in kinds}


def read_query(text: str, *, typing: bool = False) -> Query:
    """`typing` says that the last word may be unfinished."""
    query = Query(cut=len(text) > MOST_CHARACTERS)
    rest = plain(text[:MOST_CHARACTERS].rpartition(" ")[0] if query.cut else text)
    tokens = tokens_of(_take_written_parts(query, rest))
    while sum(len(atoms_of(token)) for token in tokens[:MOST_ATOMS]) > MOST_ATOMS or len(tokens) > MOST_ATOMS:
        tokens, query.cut = tokens[:MOST_ATOMS][:-1], True
    _load(query, tokens)
    unfinished = tokens[-1] if typing and tokens and rest.endswith(tokens[-1]) else ""
    tokens = _take_implementations(query, tokens, rest)
    tokens = _respelt(query, tokens, unfinished)
    tokens = _take_bare_facets(query, tokens)
    _take_words_and_sizes(query, tokens)
    query.sizes = [*(part.size for part in query.parts if part.size), *query.sizes][:MOST_PARTS]
    return query


def size_texts(size: Size) -> list[list[str]]:
    """The texts of a size itself, and then of the sizes ever further from it."""
    steps = [[step_text(size.axis, size.value, side * step) for side in (-1, 1)] for step in range(STEPS + 1)]
    return [[size_text(size.axis, size.value)], *steps]


def _number(text: str) -> int:
    return int(text.removesuffix("k")) * (1024 if text.endswith("k") else 1)


def _take_written_parts(query: Query, text: str) -> str:
    """Take out `gpu:h100`, `m=4096` and `batch size 16`, and part the numbers of `4096x4096`."""
    if "[" not in text and "(" not in text:
        text = re.sub(r"(?<![\d,])(\d{1,3}),(\d{3})\b(?!,\d)", r"\1\2", text)
    for kind, quoted, bare in (found.groups() for found in _FACET.finditer(text)):
        kind, value = kind.replace("licence", "license"), quoted or bare or ""
        dtype = kind == "dtype" and next(filter(None, map(dtype_named, reversed(tokens_of(value)))), "")
        typed = f'{kind}:"{value}"' if bare is None else f"{kind}:{value}"
        query.parts.append(Part(kind, typed, value, dtype or whole_term(value), strict=True))
    text = _FACET.sub(" ", text)
    for found in _AXIS.finditer(text):
        name, value = found[1] or found[2] or found[3], _number(found[4])
        axis = next((axis for axis, words in AXIS_WORDS.items() if re.fullmatch(words, name)), name.replace("_", ""))
        name = name.replace(" ", "_")
        query.parts.append(Part("size", f"{name}={value}", f"{name} = {value}", size=Size(value, axis, True)))
    query.cut |= len(query.parts) > MOST_PARTS
    del query.parts[MOST_PARTS:]
    text = _AXIS.sub(" ", text)
    for said, recorded in REWRITES.items():
        text = re.sub(said, recorded, text)
    # `3x3` is a word of a convolution's name.
    return _SHAPE.sub(lambda shape: re.sub("[x×*]", " ", shape[0]) if len(shape[0]) > 3 else shape[0], text)


def _size_of(token: str) -> Size | None:
    found = None if dtype_named(token) else _SIZE.fullmatch(token)
    return found and Size(_number(found[2]), found[1])


def _load(query: Query, tokens: list[str]) -> None:
    sizes = [*filter(None, (part.size for part in query.parts)), *filter(None, map(_size_of, tokens))]
    texts = ["", whole_term(" ".join(tokens)), *(part.term for part in query.parts), *map(dtype_named, tokens)]
    texts += [size_text("", size.value) for size in sizes if size.written]
    texts += [term for _, term in phrases(atoms_of(" ".join(tokens)))]
    texts += [whole_term(" ".join(tokens[span.start : span.stop])) for span, _ in phrases(tokens, LONGEST_NAME)]
    query.lexicon.load(texts + [text for size in sizes[:MOST_PARTS] for step in size_texts(size) for text in step])


def _take_implementations(query: Query, tokens: list[str], text: str) -> list[str]:
    """Take out the names of implementations, such as `submission 116482`.

    Anyone can call theirs "rmsnorm 4096". So a name counts only where it cannot be read as anything else: it has a word
    that the index does not otherwise know, or was typed in one piece with underscores.
    """
    lexicon = query.lexicon
    in_one_piece = {whole_term(word) for word in text.split() if "_" in word}
    spans = [(span, whole_term(" ".join(tokens[span.start : span.stop]))) for span, _ in phrases(tokens, LONGEST_NAME)]
    understood = {at for at, token in enumerate(tokens) if dtype_named(token) or _size_of(token) or token in LEVELS}
    understood |= {at for span, term in spans for at in span if lexicon.has_other_meaning(term)}
    taken: set[int] = set()
    for span, term in spans:
        names = lexicon.facet("implementation", term)
        if not names or taken.intersection(span) or lexicon.has_other_meaning(term):
            continue
        if term in in_one_piece or not understood.issuperset(span):
            typed = "_".join(tokens[span.start : span.stop])
            query.parts.append(Part("implementation", typed, min(names), term))
            taken.update(span)
    return [token for at, token in enumerate(tokens) if at not in taken]


def _respelt(query: Query, tokens: list[str], unfinished: str) -> list[str]:
    """The tokens, with each word that the index lacks replaced by its likeliest reading."""
    lexicon, atoms = query.lexicon, atoms_of(" ".join(tokens))
    known = {
        atoms[at]
        for span, term in phrases(atoms)
        for at in span
        if lexicon.senses(term).keys() - ({MENTIONED} if atoms[at] == unfinished else set()) or term in KNOWN_GPUS
    }
    known |= {*LEVELS, *(atom for token in tokens if dtype_named(token) or _size_of(token) for atom in atoms_of(token))}
    strange = [atom for atom in dict.fromkeys(atoms) if atom not in known and atom.isalpha() and len(atom) > 1]
    if not strange:
        return tokens
    readings = guesses(strange[:MOST_GUESSES], unfinished=unfinished)
    lexicon.load(term_of([word]) for tiers in readings.values() for tier in tiers for words in tier for word in words)

    def reach(words: tuple[str, ...]) -> int:
        found = (lexicon.senses(term_of([word])).items() for word in words)
        return min(union(bits for sense, bits in senses if sense != MENTIONED).bit_count() for senses in found)

    for word in strange:
        best = (max(tier, key=reach) for tier in readings.get(word, ()) if tier)
        if reading := next(filter(reach, best), None):
            query.corrected[word] = " ".join(reading)
        elif not lexicon.senses(term_of([word])):
            query.unknown.append(word)
    tokens = re.sub(r"[^0-9. ]+", lambda word: query.corrected.get(word[0], word[0]), " ".join(tokens)).split()
    _load(query, tokens)
    return tokens


def _bare_kind(lexicon: Lexicon, term: str) -> str:
    """The filter that a bare phrase stands for. The words of an operation's name stay words."""
    if lexicon.facet("gpu", term):
        return "gpu"
    if lexicon.under(term, NAMED, SYNONYM):
        return ""
    if term in KNOWN_GPUS:
        return "gpu"
    kinds = ("source", "language") if lexicon.under(term, *WORD_SENSES[:-1]) else ("source", "language", "author")
    return next((kind for kind in kinds if lexicon.facet(kind, term)), "")


def _take_bare_facets(query: Query, tokens: list[str]) -> list[str]:
    taken: set[int] = set()
    # The words of a longer phrase, such as a model's name, are not read again one by one.
    spoken: set[int] = set()
    spans = [span for span, _ in phrases(tokens)]
    if len(tokens) > LONGEST_PHRASE:
        spans.insert(0, range(len(tokens)))
    for span in spans:
        typed = " ".join(tokens[span.start : span.stop])
        if taken.intersection(span):
            continue
        term = whole_term(typed)
        kind = "trust" if typed in LEVELS else _bare_kind(query.lexicon, term)
        if kind and not (kind == "author" and spoken.intersection(span)):
            query.parts.append(Part(kind, typed, typed, term))
            taken.update(span)
        elif query.lexicon.under(term, *WORD_SENSES[:-1]):
            spoken.update(span)
    return [token for at, token in enumerate(tokens) if at not in taken]


def _take_words_and_sizes(query: Query, tokens: list[str]) -> None:
    words = []
    for at, token in enumerate(tokens):
        atoms, size = atoms_of(token), _size_of(token)
        # The 18 of `resnet 18` and the 3 and 1 of `llama 3.1` belong to a name.
        before = (query.atoms[-back:] + atoms[:1] for back in (1, 2) if query.atoms)
        in_name = any(name[0].isalpha() and query.lexicon.under(term_of(name), *WORD_SENSES) for name in before)
        if dtype := dtype_named(token):
            query.parts.append(Part("dtype", token, dtype, dtype))
        elif size and not size.axis and not in_name:
            query.parts.append(Part("size", token, str(size.value), size=size))
        else:
            words.append(at)
            # `h4096` is a piece of a name, and also a size where an axis starts with h.
            if size and size.axis and not _is_version(query, size, atoms):
                query.sizes.append(size)
            # A lone letter is a word where it completes a name, as in `top p`.
            if len(token) == 1 and token.isalpha() and in_name:
                query.words.append(len(query.atoms))
            elif not size or len(size.axis) > 2 or at == 0:
                query.words += [len(query.atoms) + i for i, atom in enumerate(atoms) if atom.isalpha() and atom[1:]]
        query.atoms += atoms
    query.phrases = list(phrases(query.atoms))
    query.lexicon.load(term for _, term in query.phrases)
    if typed := " ".join(tokens[at] for at in words):
        query.parts.insert(0, Part("words", typed, typed))


def _is_version(query: Query, size: Size, atoms: list[str]) -> bool:
    """The `v3` of `deepseek v3` is no vocabulary of three, nor the `k2` of `kimi k2` a dimension."""
    if size.value >= 10:
        return False
    before = query.atoms[-1] if query.atoms else ""
    return size.axis == "v" or (before.isalpha() and bool(query.lexicon.under(term_of([before, *atoms]), RELATED)))
