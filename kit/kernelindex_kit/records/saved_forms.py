"""Finding the text that a digest names, in a file that an editor or git may have touched."""

from collections.abc import Container, Iterator

from kernelindex_kit.records.digests import text_digest

_BYTE_ORDER_MARK = "\ufeff"


def forms_with_digests(text: str, digests: Container[str]) -> dict[str, str]:
    """By digest, each form of `text` that has one of these. No record can hold a text with a NUL."""
    if "\0" in text:
        return {}
    forms = {text_digest(form): form for form in set(_saved_forms(text))}
    return {digest: form for digest, form in forms.items() if digest in digests}


def _saved_forms(text: str) -> Iterator[str]:
    """The text as it is, and then with each choice of byte order mark, line ending and closing newlines."""
    yield text
    unmarked = text.removeprefix(_BYTE_ORDER_MARK)
    # This is the only form that keeps line endings which are mixed.
    yield unmarked
    plain = unmarked.replace("\r\n", "\n").replace("\r", "\n")
    bare = plain.rstrip("\n")
    for ended in (plain, plain.removesuffix("\n"), plain + "\n", bare, bare + "\n"):
        for lines in (ended, ended.replace("\n", "\r\n")):
            yield lines
            yield _BYTE_ORDER_MARK + lines
