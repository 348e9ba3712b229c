"""The files beside a trace that a rerun needs and that no manifest names: recorded inputs, and how code is built."""

from datetime import UTC, datetime
from functools import partial

from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.importer import InputFile
from kernelindex_kit.importers.recorded_inputs import inputs_file, read_beside, recorded_names
from kernelindex_kit.importers.workload_lines import WorkloadLine
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.attached import AttachedRole
from kernelindex_kit.records.entries import AttachedEntry, Record
from kernelindex_kit.records.errors import RecordError


class Attachments:
    """Those of one file of traces. An upload has none, since they would serve other people's runs too."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._seen: set[str] = set()
        self._waiting: list[Record] = []
        self._lacking = 0
        self._first_cause = ""

    def add_solution(self, implementation_digest: str, whole: File) -> None:
        if self._is_wanted(implementation_digest):
            self._add(implementation_digest, "solution", whole)

    def add_inputs(self, workload_digest: str, definition: Definition, line: WorkloadLine) -> None:
        """A trace is a result with or without them, so their faults are only remarked on."""
        if not recorded_names(line) or not self._is_wanted(workload_digest):
            return
        try:
            recorded = inputs_file(definition, [line], partial(read_beside, self._file.tree, self._file.path))
        except RecordError as error:
            self._lacking += 1
            self._first_cause = self._first_cause or str(error)
        else:
            self._add(workload_digest, "inputs", recorded)

    def take(self) -> list[Record]:
        taken = self._waiting
        self._waiting = []
        return taken

    def remark(self) -> None:
        if self._lacking:
            self._file.remarks.add(
                f"The recorded inputs of {self._lacking:,} of its workloads were not taken, and a rerun needs them."
                f" For one, {self._first_cause}."
            )

    def _is_wanted(self, manifest_digest: str) -> bool:
        is_new = manifest_digest not in self._seen
        self._seen.add(manifest_digest)
        return is_new and not self._file.tree.untrusted

    def _add(self, manifest_digest: str, role: AttachedRole, file: File) -> None:
        entry = AttachedEntry(manifest_digest, role, file.digest, datetime.now(UTC), is_optional=True)
        self._waiting += [file, entry]
