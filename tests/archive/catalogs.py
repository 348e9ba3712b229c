"""Exports to ingest, and ways to compare what two indexes hold."""

import io
import json

from django.db import transaction

from archive.exporting import export_to, write_export
from runs.publishing.publish import publish


def export_of(bundles, path):
    """Writes what another index with just these runs would export."""
    with transaction.atomic():
        publish(bundles)
        export_to(path)
        transaction.set_rollback(True)
    return path


def rows_of(text):
    """Every row of an export but the first, which tells where and when it was made."""
    return [json.loads(line) for line in text.splitlines()[1:]]


def rows_here():
    file = io.BytesIO()
    write_export(file, compressed=False)
    return rows_of(file.getvalue())


def rows_in(index):
    index.manage("export", "now.jsonl")
    return rows_of((index.folder / "now.jsonl").read_bytes())


def table(rows, name):
    return [row["row"] for row in rows if row["table"] == name]
