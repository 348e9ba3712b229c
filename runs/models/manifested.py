"""What every table of manifests shares."""

from functools import cached_property
from typing import Any, ClassVar

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from kernelindex_kit.records.manifest import Manifest


def short_digest(digest: str, length: int = 12) -> str:
    """The first hex digits of a digest, without its "sha256:"."""
    return digest.partition(":")[2][:length]


class KeyField(models.CharField):
    """A digest or a slug. Byte order makes its indexes cheaper, and the same on both databases."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        if connection.vendor == "postgresql":
            # Spelt out, because Django adds a second index for LIKE to any column whose type starts with "varchar".
            return f'character varying({self.max_length}) COLLATE "C"'
        return super().db_type(connection)


class Manifested(models.Model):
    """A record that is stored as its manifest. Its other columns are copies, for queries to use."""

    digest: ClassVar[Any]
    # Canonical JSON. A trigger refuses to change it, or to delete the row.
    text = models.TextField(editable=False)

    class Meta:
        abstract = True

    @cached_property
    def manifest(self) -> Manifest[Any]:
        return Manifest.stored(self.text, self.digest)
