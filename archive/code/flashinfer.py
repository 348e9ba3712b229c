"""FlashInfer-Bench's solutions, definitions and inputs, from the commit of its data set that each record names."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from functools import cache, partial
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

import orjson
from django.db.models import Exists, OuterRef

from archive.code.flashinfer_inputs import InputFinder, workloads_to_fill
from archive.code.hub import DataSet, Unavailable, place_in
from archive.code.keeping import Fetched
from archive.code.missing import attached_to_it, implementations_of, missing_file_of, operations_to_reference
from kernelindex_kit.importers.definition import Definition, json_file
from kernelindex_kit.importers.solution import code_files_of
from kernelindex_kit.policy.code_terms import provenance_under
from kernelindex_kit.policy.sources import FLASHINFER, known_source
from kernelindex_kit.records.artifact import File, Provenance
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from kernelindex_kit.records.manifest import Manifest
from runs.models import Artifact, Implementation, Operation, Run, Workload

TERMS = known_source(FLASHINFER)


class _Unfit(Exception):
    """A file was fetched, and is not the one that the record describes."""


class _Stopped(Exception):
    """The data set itself refuses, as when it limits the rate. That is no fault of the one file that was asked for."""


def fetch_flashinfer_code(address: str, done: Fetched, *, replace: bool) -> None:
    with closing(DataSet(address)) as data_set:
        for implementation in _implementations_to_fetch(replace=replace):
            try:
                _fetch_solution(data_set, implementation, done)
            except (Unavailable, _Unfit) as cause:
                done.refuse(implementation.slug, cause)

        paths_by_name = cache(partial(_paths_by_name, data_set))
        for operation in operations_to_reference(FLASHINFER, replace=replace):
            try:
                commit, folder = _place_of(operation.manifest)
                _fetch_definition(data_set, operation, commit, paths_by_name(commit, folder), done)
            except (Unavailable, _Unfit) as cause:
                done.refuse(operation.slug, cause)

        for operation, workloads in groupby(workloads_to_fill(replace=replace), key=lambda one: one.operation):
            try:
                commit, _ = _place_of(operation.manifest)
                _fetch_inputs(data_set, commit, operation, workloads, paths_by_name(commit, "workloads"), done)
            except (Unavailable, _Unfit) as cause:
                done.refuse(operation.slug, cause)


def _implementations_to_fetch(*, replace: bool) -> list[Implementation]:
    """A solution holds its code, so none is fetched whose code has been taken down."""
    its_code = Artifact.objects.filter(pk=OuterRef("source_digest"))
    implementations = implementations_of(FLASHINFER).filter(~Exists(its_code.filter(removed_at__isnull=False)))
    if not replace:
        implementations = implementations.filter(~Exists(its_code) | ~Exists(attached_to_it("solution")))
    return list(implementations)


def _fetch_solution(data_set: DataSet, implementation: Implementation, done: Fetched) -> None:
    """The record names the digest of one file, which is in the solution's JSON beside any others."""
    commit, path = _place_of(implementation.manifest)
    document = _read_json(data_set, commit, path)
    named = missing_file_of(implementation)
    try:
        texts = {text_digest(text): text for text in code_files_of(document).values()}
    except RecordError as error:
        raise _Unfit(f"{path}: {error}") from None
    if named.digest not in texts:
        raise _Unfit(f"no file in {path} has the digest {named.digest}")

    provenance = _provenance(commit, path)
    if not Artifact.objects.filter(pk=named.digest).exists():
        done.keep_sources([File.of_code("source", named.name, texts[named.digest], provenance)])
    if len(texts) > 1:
        _require_one_solution(implementation, document["name"])
    done.attach(implementation.pk, "solution", json_file("solution", document["name"], document), provenance)


def _require_one_solution(implementation: Implementation, name: str) -> None:
    """Solutions that differ only in their other files have one implementation. A run's title says which was timed."""
    for run in implementation.runs.filter(source=FLASHINFER):
        timed, _, _ = run.manifest.title.partition(" · ")
        if timed != name:
            raise _Unfit(f"its runs timed both {name} and {timed}, which share only one file")


def _paths_by_name(data_set: DataSet, commit: str, folder: str) -> defaultdict[str, list[str]]:
    paths = defaultdict(list)
    for file in data_set.files(commit, folder):
        path = PurePosixPath(file["path"])
        if path.suffix == (".jsonl" if folder == "workloads" else ".json"):
            paths[path.stem].append(file["path"])
    return paths


def _fetch_definition(
    data_set: DataSet, operation: Operation, commit: str, paths_by_name: dict[str, list[str]], done: Fetched
) -> None:
    """No digest can vouch for a definition, so it must be the only one of its name, and fit the operation."""
    name = _definition_name(operation)
    paths = paths_by_name.get(name, [])
    if len(paths) != 1:
        raise _Unfit(f"the data set has {len(paths)} definitions named {name}")
    document = _read_json(data_set, commit, paths[0])
    try:
        definition = Definition(document)
    except RecordError as error:
        raise _Unfit(f"{paths[0]}: {error}") from None
    if definition.name != name or _signature(definition.operation.spec) != _signature(operation.manifest.spec):
        raise _Unfit(f"{paths[0]} has another name, or other sizes, inputs or outputs, than the operation")
    done.attach(operation.pk, "reference", definition.file, _provenance(commit, paths[0]))


def _fetch_inputs(
    data_set: DataSet,
    commit: str,
    operation: Operation,
    workloads: Iterable[Workload],
    paths_by_name: dict[str, list[str]],
    done: Fetched,
) -> None:
    def read(path: str) -> bytes:
        try:
            return data_set.read(commit, path)
        except Unavailable:
            raise
        except RecordError as error:
            raise _Stopped from error

    finder = InputFinder(operation.pk, lambda name: paths_by_name.get(name, []), read)
    for workload in workloads:
        try:
            recorded, path = finder.find(workload)
        except _Stopped as stopped:
            raise RecordError(str(stopped.__cause__)) from None
        except RecordError as cause:
            done.refuse(workload.manifest.metadata["name"], cause)
        else:
            done.attach(workload.pk, "inputs", recorded, _provenance(commit, path))


def _definition_name(operation: Operation) -> str:
    """Definitions that differ only in their code are one operation in an export, and no one reference serves both."""
    runs = Run.objects.filter(source=FLASHINFER, group__operation=operation).only("text", "digest")
    names = {run.manifest.spec.get("sourceNative", {}).get("benchmark", "") for run in runs}
    if len(names) > 1:
        raise _Unfit(f"its runs are of several definitions: {', '.join(sorted(names))}")
    return names.pop() or operation.manifest.title


def _signature(operation: OperationSpec) -> object:
    constants = {name: axis["value"] for name, axis in operation["axes"].items() if "value" in axis}
    return constants, _tensors(operation["inputs"]), _tensors(operation["outputs"])


def _tensors(arguments: list[Argument]) -> dict[str, object]:
    return {each["name"]: (each["tensor"]["shape"], each["tensor"]["dtype"]) for each in arguments if "tensor" in each}


def _place_of(manifest: Manifest[Any]) -> tuple[str, str]:
    """A record chooses only a commit and a path, and never the host that is asked."""
    for origin in manifest.metadata.get("sourceRefs", []):
        if place := place_in(TERMS.url, origin.get("url", "")):
            return place
    raise _Unfit("its record names no place in the data set")


def _read_json(data_set: DataSet, commit: str, path: str) -> Any:
    try:
        return orjson.loads(data_set.read(commit, path).removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise _Unfit(f"{path} is not valid JSON: {error}") from None


def _provenance(commit: str, path: str) -> Provenance:
    return provenance_under(TERMS, f"{TERMS.url}/blob/{commit}/{path}")
