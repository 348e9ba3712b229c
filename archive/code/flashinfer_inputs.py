"""The recorded inputs of the export's FlashInfer workloads, which name neither their files nor their lines."""

from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath

import orjson
from django.db.models import Exists, OuterRef

from archive.code.missing import attached_to_it
from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.recorded_inputs import inputs_file, recorded_names
from kernelindex_kit.importers.workload_lines import WorkloadLine, read_workload_line
from kernelindex_kit.policy.sources import FLASHINFER
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.conventions import RECORDED
from kernelindex_kit.records.errors import RecordError
from runs.models import Artifact, AttachedFile, Run, Workload

# An exported run's name ends in this much of its line's uuid.
_UUID_START = 8


def workloads_to_fill(*, replace: bool) -> list[Workload]:
    """Those with recorded inputs whose definition is held. Those of one operation come together."""
    runs = Run.objects.filter(source=FLASHINFER, submitter=None, group__workload=OuterRef("pk"))
    definitions = AttachedFile.objects.filter(
        manifest_digest=OuterRef("operation"), role="reference", in_use=True, artifact__removed_at=None
    )
    workloads = Workload.objects.filter(Exists(runs), Exists(definitions), text__contains=f'"{RECORDED}"')
    if not replace:
        workloads = workloads.filter(~Exists(attached_to_it("inputs")))
    return list(workloads.select_related("operation").order_by("operation", "pk"))


class InputFinder:
    """For one operation. Whatever is wrong is a `RecordError`."""

    def __init__(
        self, operation_digest: str, paths_named: Callable[[str], list[str]], read: Callable[[str], bytes]
    ) -> None:
        """`paths_named` gives the workload files of a definition's name, and `read` any file of the data set."""
        attached = AttachedFile.objects.get(manifest_digest=operation_digest, role="reference", in_use=True)
        self._definition = Definition(orjson.loads(Artifact.objects.get(pk=attached.artifact_id).text))
        self._paths = paths_named(self._definition.name)
        self._read = read
        self._lines = cache(self._read_lines)

    def find(self, workload: Workload) -> tuple[File, str]:
        """The file to attach, and the path of the first file that it was taken from."""
        line = self._line_of(workload)
        recorded = inputs_file(self._definition, [line], lambda path: self._read(_from_root(path)))
        return recorded, _from_root(line["inputs"][recorded_names(line)[0]].get("path", ""))

    def _line_of(self, workload: Workload) -> WorkloadLine:
        """The export makes one workload of lines that differ only in their files, and no one file serves them all."""
        runs = Run.objects.filter(source=FLASHINFER, submitter=None, group__workload=workload).only("text", "digest")
        starts = {run.manifest.metadata["name"][-_UUID_START:] for run in runs}
        if len(starts) > 1:
            raise RecordError(f"its runs were timed on {len(starts)} sets of inputs, which have the same sizes")
        (start,) = starts
        lines = [line for line in self._lines() if line.get("uuid", "").startswith(start) and _fits(line, workload)]
        if len(lines) != 1:
            raise RecordError(f"the data set has {len(lines)} lines that fit it and whose uuid starts with {start}")
        return lines[0]

    def _read_lines(self) -> list[WorkloadLine]:
        lines = []
        for path in self._paths:
            texts = self._read(path).removeprefix(b"\xef\xbb\xbf").splitlines()
            try:
                lines += [read_workload_line(orjson.loads(text)) for text in texts if text.strip()]
            except orjson.JSONDecodeError as error:
                raise RecordError(f"{path} is not valid JSON Lines: {error}") from None
        return lines


def _fits(line: WorkloadLine, workload: Workload) -> bool:
    spec = workload.manifest.document["spec"]
    tensors = spec.get("tensors", {})
    recorded = {name for name, tensor in tensors.items() if tensor.get("data", {}).get("generator") == RECORDED}
    has_same_sizes = all(spec.get("axes", {}).get(names.token(axis)) == size for axis, size in line["axes"].items())
    recorded_in_line = set(map(names.token, recorded_names(line)))
    return bool(recorded) and has_same_sizes and recorded == recorded_in_line & tensors.keys()


def _from_root(path: str) -> str:
    return str(PurePosixPath(path))
