"""Bundles: the index's own format, one run to an object."""

from collections.abc import Iterable, Iterator
from typing import Any

from kernelindex_kit.importers.documents import LocatedDocument
from kernelindex_kit.importers.importer import InputFile, SequenceImporter, convert_rows
from kernelindex_kit.records.bundle import Bundle, parse_bundle


def recognises(document: dict[str, Any]) -> bool:
    """One of these keys is enough, so that a bundle which lacks the others is told what it lacks."""
    return any(key in document for key in ("run", "protocol", "implementation", "operation"))


def read_bundles(documents: Iterable[LocatedDocument], file: InputFile) -> Iterator[Bundle]:
    return convert_rows(documents, parse_bundle, file.skipped)


IMPORTER = SequenceImporter("bundle", recognises, read_bundles)
