"""Reading a query. Each step takes out of the text what it understands, and leaves the rest to the next."""

import re
from itertools import chain

from runs.search.bitmaps import union
from runs.search.lexicon import Lexicon
from runs.search.outlines import Size
from runs.search.query import FACETS, LEVELS, Part, Query
from runs.search.spelling import Guess, guesses
from runs.search.terms import MENTIONED, NAMED, RELATED, SYNONYM, WORD_SENSES, size_text, size_texts
from runs.search.vocabulary import AXIS_WORDS, KNOWN_GPUS, REWRITES, dtype_named
from runs.search.words import LONGEST_PHRASE, atoms_of, phrases, plain, term_of, tokens_of, whole_term

MOST_CHARACTERS = 300
MOST_ATOMS = 24
MOST_PARTS = 8
MOST_GUESSES = 3
# In tokens, as in `claude-opus-4-1-20250805_triton_4e1c2a`.
LONGEST_NAME = 8

_NUMBER = r"[0-9]{1,12}k?"
_FACET = re.compile(rf'\b({"|".join(FACETS)}|licence)[:=] ?(?:"([^"]*)"?|([^\s,?]+))')
_AXIS = re.compile(
    rf"\b(?:([a-z]\w{{0,60}}) ?[:=] ?|({'|'.join(AXIS_WORDS.values())})(?: of)? |([mnk]) )({_NUMBER})\b(?![.x]\d)"
)
_SHAPE = re.compile(rf"\b{_NUMBER}(?: ?[x×*] ?{_NUMBER})+\b")
_SIZE = re.compile(rf"([a-z]{{0,3}})({_NUMBER})")
# As in `4,096`, but not in `1,024,2,048`.
_WITH_THOUSANDS_COMMA = re.compile(r"(?<![\d,])(\d{1,3}),(\d{3})\b(?!,\d)")
_LETTERS = re.compile(r"[^0-9. ]+")


def read_query(text: str, *, typing: bool = False) -> Query:
    """`typing` says that the last word may be unfinished."""
    query = Query()
    if len(text) > MOST_CHARACTERS:
        query.cut = True
        text, _, _ = text[:MOST_CHARACTERS].rpartition(" ")
    text = plain(text)
    tokens = tokens_of(_take_written_parts(query, text))
    tokens = _shortened(query, tokens)
    _load_terms(query, tokens)

    unfinished = ""
    if typing and tokens and text.endswith(tokens[-1]):
        unfinished = tokens[-1]
    tokens = _take_implementations(query, tokens, text)
    tokens = _respelt(query, tokens, unfinished)
    tokens = _take_bare_facets(query, tokens)
    _take_words_and_sizes(query, tokens)

    sizes_of_parts = [part.size for part in query.parts if part.size]
    query.sizes = (sizes_of_parts + query.sizes)[:MOST_PARTS]
    return query


def _take_written_parts(query: Query, text: str) -> str:
    """Take out `gpu:h100`, `m=4096` and `batch size 16`, and separate the numbers of `4096x4096`."""
    # Within brackets, a comma separates the sizes of a shape.
    if "[" not in text and "(" not in text:
        text = _WITH_THOUSANDS_COMMA.sub(r"\1\2", text)
    query.parts += [_written_filter(found) for found in _FACET.finditer(text)]
    text = _FACET.sub(" ", text)
    query.parts += [_written_size(found) for found in _AXIS.finditer(text)]
    text = _AXIS.sub(" ", text)
    if len(query.parts) > MOST_PARTS:
        query.cut = True
        del query.parts[MOST_PARTS:]
    for said, recorded in REWRITES.items():
        text = re.sub(said, recorded, text)
    return _SHAPE.sub(_separated, text)


def _written_filter(found: re.Match[str]) -> Part:
    kind, quoted, bare = found.groups()
    kind = kind.replace("licence", "license")
    value = quoted or bare or ""
    typed = f'{kind}:"{value}"' if bare is None else f"{kind}:{value}"
    term = whole_term(value)
    if kind == "dtype":
        # The last is the most exact, as in `fp8_e4m3`.
        for token in tokens_of(value):
            term = dtype_named(token) or term
    return Part(kind, typed, value, term, strict=True)


def _written_size(found: re.Match[str]) -> Part:
    before_sign, in_words, single_letter, number = found.groups()
    name = before_sign or in_words or single_letter
    value = _number(number)
    known_axes = (axis for axis, words in AXIS_WORDS.items() if re.fullmatch(words, name))
    axis = next(known_axes, name.replace("_", ""))
    name = name.replace(" ", "_")
    return Part("size", f"{name}={value}", f"{name} = {value}", size=Size(value, axis, written=True))


def _separated(shape: re.Match[str]) -> str:
    # `3x3` is a word of a convolution's name.
    if len(shape[0]) <= len("3x3"):
        return shape[0]
    return re.sub("[x×*]", " ", shape[0])


def _shortened(query: Query, tokens: list[str]) -> list[str]:
    """The first tokens, as far as `MOST_ATOMS` goes."""
    kept = tokens[:MOST_ATOMS]
    while sum(len(atoms_of(token)) for token in kept) > MOST_ATOMS:
        kept.pop()
    if len(kept) < len(tokens):
        query.cut = True
    return kept


def _number(text: str) -> int:
    if text.endswith("k"):
        return int(text.removesuffix("k")) * 1024
    return int(text)


def _size_of(token: str) -> Size | None:
    """For `4096`, `4k` or `h4096`, but not for `fp8`."""
    if dtype_named(token):
        return None
    found = _SIZE.fullmatch(token)
    if not found:
        return None
    axis, number = found.groups()
    return Size(_number(number), axis)


def _possible_names(tokens: list[str]) -> list[tuple[range, str]]:
    """Each stretch of tokens that could be an implementation's name, with its term."""
    return [(span, whole_term(_text_of(tokens, span))) for span, _ in phrases(tokens, LONGEST_NAME)]


def _text_of(tokens: list[str], span: range) -> str:
    return " ".join(tokens[span.start : span.stop])


def _without(tokens: list[str], positions: set[int]) -> list[str]:
    return [token for position, token in enumerate(tokens) if position not in positions]


def _load_terms(query: Query, tokens: list[str]) -> None:
    """Read at once every term that a later step may ask about."""
    text = " ".join(tokens)
    texts = ["", whole_term(text)]
    texts += [part.term for part in query.parts]
    texts += map(dtype_named, tokens)
    texts += [term for _, term in phrases(atoms_of(text))]
    texts += [term for _, term in _possible_names(tokens)]

    sizes = [part.size for part in query.parts if part.size]
    sizes += filter(None, map(_size_of, tokens))
    texts += [size_text("", size.value) for size in sizes if size.written]
    for size in sizes[:MOST_PARTS]:
        for texts_of_step in size_texts(size):
            texts += texts_of_step
    query.lexicon.load(texts)


def _take_implementations(query: Query, tokens: list[str], text: str) -> list[str]:
    """Take out the names of implementations, such as `submission 116482`.

    Anyone can call theirs "rmsnorm 4096". So a name counts only where it cannot be read as anything else: it has a word
    that the index does not otherwise know, or was typed in one piece with underscores.
    """
    lexicon = query.lexicon
    in_one_piece = {whole_term(word) for word in text.split() if "_" in word}
    possible_names = _possible_names(tokens)
    understood = set()
    for position, token in enumerate(tokens):
        if dtype_named(token) or _size_of(token) or token in LEVELS:
            understood.add(position)
    for span, term in possible_names:
        if lexicon.has_other_meaning(term):
            understood.update(span)

    taken: set[int] = set()
    for span, term in possible_names:
        names = lexicon.facet("implementation", term)
        if not names or taken.intersection(span) or lexicon.has_other_meaning(term):
            continue
        if term in in_one_piece or not understood.issuperset(span):
            typed = "_".join(tokens[span.start : span.stop])
            query.parts.append(Part("implementation", typed, min(names), term))
            taken.update(span)
    return _without(tokens, taken)


def _respelt(query: Query, tokens: list[str], unfinished: str) -> list[str]:
    """The tokens, with each word that the index lacks replaced by its likeliest reading."""
    lexicon = query.lexicon
    strange_words = _strange_words(lexicon, tokens, unfinished)
    if not strange_words:
        return tokens
    tiers_by_word = guesses(strange_words[:MOST_GUESSES], unfinished=unfinished)
    guessed_words: list[str] = []
    for tiers in tiers_by_word.values():
        for guess in chain.from_iterable(tiers):
            guessed_words += guess
    lexicon.load(term_of([word]) for word in guessed_words)

    for word in strange_words:
        best_guess = _best_guess(lexicon, tiers_by_word.get(word, []))
        if best_guess:
            query.corrected[word] = " ".join(best_guess)
        elif not lexicon.senses(term_of([word])):
            query.unknown.append(word)
    corrected = _LETTERS.sub(lambda word: query.corrected.get(word[0], word[0]), " ".join(tokens))
    tokens = corrected.split()
    _load_terms(query, tokens)
    return tokens


def _strange_words(lexicon: Lexicon, tokens: list[str], unfinished: str) -> list[str]:
    """Those that mean nothing to the index, alone or in any phrase."""
    atoms = atoms_of(" ".join(tokens))
    known = set(LEVELS)
    for token in tokens:
        if dtype_named(token) or _size_of(token):
            known.update(atoms_of(token))
    for span, term in phrases(atoms):
        senses = lexicon.senses(term).keys()
        for atom in atoms[span.start : span.stop]:
            # A word that is only in some description is likelier the start of another, while it is being typed.
            telling_senses = senses - {MENTIONED} if atom == unfinished else senses
            if telling_senses or term in KNOWN_GPUS:
                known.add(atom)
    return [atom for atom in dict.fromkeys(atoms) if atom not in known and atom.isalpha() and len(atom) > 1]


def _best_guess(lexicon: Lexicon, tiers: list[list[Guess]]) -> Guess | None:
    """From the first tier in which any leads to an operation, the guess that leads to most."""
    for tier in tiers:
        counts = {guess: min(_count_operations(lexicon, word) for word in guess) for guess in tier}
        if any(counts.values()):
            return max(counts, key=counts.__getitem__)
    return None


def _count_operations(lexicon: Lexicon, word: str) -> int:
    senses = lexicon.senses(term_of([word]))
    return union(operations for sense, operations in senses.items() if sense != MENTIONED).bit_count()


def _take_bare_facets(query: Query, tokens: list[str]) -> list[str]:
    """Take out the words that stand for a filter, such as `h100` or `triton`. Longer phrases are tried first."""
    taken: set[int] = set()
    # A word of a longer phrase, such as a model's name, is not also read as an author.
    in_a_name: set[int] = set()
    spans = [span for span, _ in phrases(tokens)]
    if len(tokens) > LONGEST_PHRASE:
        spans.insert(0, range(len(tokens)))
    for span in spans:
        if taken.intersection(span):
            continue
        typed = _text_of(tokens, span)
        term = whole_term(typed)
        kind = "trust" if typed in LEVELS else _bare_kind(query.lexicon, term)
        if kind and not (kind == "author" and in_a_name.intersection(span)):
            query.parts.append(Part(kind, typed, typed, term))
            taken.update(span)
        elif query.lexicon.under(term, NAMED, SYNONYM, RELATED):
            in_a_name.update(span)
    return _without(tokens, taken)


def _bare_kind(lexicon: Lexicon, term: str) -> str:
    """The filter that a bare phrase stands for, or "". The words of an operation's name stay words."""
    if lexicon.facet("gpu", term):
        return "gpu"
    if lexicon.under(term, NAMED, SYNONYM):
        return ""
    if term in KNOWN_GPUS:
        return "gpu"
    for kind in ("source", "language"):
        if lexicon.facet(kind, term):
            return kind
    if lexicon.facet("author", term) and not lexicon.under(term, RELATED):
        return "author"
    return ""


def _take_words_and_sizes(query: Query, tokens: list[str]) -> None:
    word_tokens = []
    for position, token in enumerate(tokens):
        atoms = atoms_of(token)
        dtype = dtype_named(token)
        size = _size_of(token)
        continues_name = _continues_a_name(query, atoms)
        if dtype:
            query.parts.append(Part("dtype", token, dtype, dtype))
        elif size and not size.axis and not continues_name:
            query.parts.append(Part("size", token, str(size.value), size=size))
        else:
            word_tokens.append(token)
            # `h4096` is a piece of a name, and also a size where an axis starts with h.
            if size and size.axis and not _is_version(query, size, atoms):
                query.sizes.append(size)
            # A lone letter is a word where it completes a name, as in `top p`.
            if len(token) == 1 and token.isalpha() and continues_name:
                query.words.append(len(query.atoms))
            # The `kv` of a later `kv8` only names an axis.
            elif not size or len(size.axis) > 2 or position == 0:
                numbered = enumerate(atoms, start=len(query.atoms))
                query.words += [number for number, atom in numbered if atom.isalpha() and len(atom) > 1]
        query.atoms += atoms

    query.phrases = list(phrases(query.atoms))
    query.lexicon.load(term for _, term in query.phrases)
    if word_tokens:
        typed = " ".join(word_tokens)
        query.parts.insert(0, Part("words", typed, typed))


def _continues_a_name(query: Query, atoms: list[str]) -> bool:
    """As the 18 of `resnet 18` does, and the 3 and the 1 of `llama 3.1`."""
    if not query.atoms:
        return False
    for atoms_back in (1, 2):
        name = query.atoms[-atoms_back:] + atoms[:1]
        if name[0].isalpha() and query.lexicon.under(term_of(name), *WORD_SENSES):
            return True
    return False


def _is_version(query: Query, size: Size, atoms: list[str]) -> bool:
    """The `v3` of `deepseek v3` is no vocabulary of three, nor the `k2` of `kimi k2` a dimension."""
    if size.value >= 10:
        return False
    if size.axis == "v":
        return True
    before = query.atoms[-1] if query.atoms else ""
    return before.isalpha() and bool(query.lexicon.under(term_of([before, *atoms]), RELATED))
