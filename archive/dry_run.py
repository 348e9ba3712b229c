"""Finding what publishing a file would add, or why it would be refused, without a write or a lock.

Its answer stays true afterwards, because nothing that a record can refer to is ever deleted.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from uuid import UUID

import orjson
from django.db import models

from archive.snapshot import snapshot
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.entries import (
    AttachedEntry,
    ImplementationEntry,
    Record,
    SignedResultEntry,
    TakedownEntry,
    WorkloadEntry,
    records_of,
)
from kernelindex_kit.records.errors import RecordError
from reruns.signed_results import attachment_key, check_result_row, conflicting_job_error
from runs.models import Artifact, Implementation, Operation, Workload
from runs.publishing import entries
from runs.publishing.admission import check_new_runs, held_runs, identify_runs
from runs.publishing.attached_files import check_attached_files


class DryRun:
    """It remembers what the files so far would have added, in a temporary database, so that memory stays flat."""

    def __init__(self) -> None:
        self._added = sqlite3.connect("")
        self._added.execute("CREATE TABLE added (kind, key, value, PRIMARY KEY (kind, key)) WITHOUT ROWID")

    def close(self) -> None:
        self._added.close()

    @contextmanager
    def one_file(self) -> Iterator[None]:
        """A file that is refused is forgotten."""
        with self._added:
            yield

    @snapshot()
    def count_new_runs(self, batch: list[Record]) -> int:
        """Raises the `RecordError` that publishing the batch would. Another ingest may be adding the same runs."""
        incoming = identify_runs(batch, self._find_runs)
        self._remember("run", {key: str(run.id) for run in incoming for key in run.new_keys})
        new = [run.bundle for run in incoming if run.is_new]

        operations = entries.operations_in(batch, new)
        self._add(Operation, (entry.manifest.digest for entry in operations))

        workloads = entries.workloads_in(batch, new)
        self._check_workloads(workloads)
        self._add(Workload, (entry.manifest.digest for entry in workloads))

        implementations = [entry.manifest for entry in records_of(ImplementationEntry, batch)]
        implementations += [bundle.implementation for bundle in new if bundle.implementation]
        self._add(Implementation, (manifest.digest for manifest in implementations))

        self._add(Artifact, (record.digest for record in batch if isinstance(record, File | TakedownEntry)))
        self._add(Artifact, (file.digest for bundle in new for file in bundle.artifacts))
        self._add_attached_files(records_of(AttachedEntry, batch))
        check_new_runs(new, self._absent)
        for entry in records_of(SignedResultEntry, batch):
            try:
                self._check_result(entry)
            except RecordError as error:
                raise error.at_line(entry.line) from None
        return len(new)

    def _find_runs(self, keys: Collection[str]) -> dict[str, UUID]:
        coming = {key: UUID(run_id) for key, run_id in self._recall("run", keys).items()}
        return held_runs(keys) | coming

    def _check_workloads(self, workloads: list[WorkloadEntry]) -> None:
        absent = self._absent(Operation, (entry.manifest.spec["operationSpecDigest"] for entry in workloads))
        for entry in workloads:
            operation_digest = entry.manifest.spec["operationSpecDigest"]
            if operation_digest in absent:
                raise RecordError(entries.missing_operation(operation_digest, entry.line))

    def _add_attached_files(self, attached: list[AttachedEntry]) -> None:
        if attached:
            check_attached_files(attached, self._absent)
            keys = (attachment_key(entry.manifest_digest, entry.role, entry.digest) for entry in attached)
            self._remember("attached", dict.fromkeys(keys, ""))

    def _is_coming(self, key: str) -> bool:
        return bool(self._recall("run", [key]) or self._recall("attached", [key]))

    def _check_result(self, entry: SignedResultEntry) -> None:
        result = check_result_row(row=entry.row, is_coming=self._is_coming)
        digest = text_digest(result.text)
        self._remember("job", {result.job: digest})
        first_digest = self._recall("job", [result.job])[result.job]
        if digest != first_digest:
            raise conflicting_job_error(result)

    def _add(self, model: type[models.Model], digests: Iterable[str]) -> None:
        self._remember(model.__name__, dict.fromkeys(digests, ""))

    def _absent(self, model: type[models.Model], digests: Iterable[str]) -> set[str]:
        """Those that neither the index nor the files so far hold."""
        wanted = set(digests)
        coming = self._recall(model.__name__, wanted)
        return entries.absent(model, wanted - coming.keys())

    def _remember(self, kind: str, values: Mapping[str, str]) -> None:
        """The first value of a key stays."""
        rows = ((kind, key, value) for key, value in values.items())
        self._added.executemany("INSERT OR IGNORE INTO added VALUES (?, ?, ?)", rows)

    def _recall(self, kind: str, keys: Iterable[str]) -> dict[str, str]:
        query = "SELECT key, value FROM added WHERE kind = ? AND key IN (SELECT value FROM json_each(?))"
        return dict(self._added.execute(query, (kind, orjson.dumps(list(keys)).decode())))
