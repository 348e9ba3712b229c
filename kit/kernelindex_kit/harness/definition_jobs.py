"""The parts of a job that come from a definition, its solution and its recorded inputs."""

import json
from collections.abc import Mapping
from typing import Any

from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.entry_point import takes_destinations
from kernelindex_kit.importers.recorded_inputs import recorded_cases
from kernelindex_kit.policy.runnable import DESTINATION_PASSING, GENERATORS, VALUE_RETURNING
from kernelindex_kit.records.conventions import RECORDED
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.implementation import EntryPoint
from kernelindex_kit.records.kinds.operation import OperationSpec


def cases_of_definition(reference: str, workload: Any, texts: Mapping[str, str], recorded: str) -> list[Any]:
    """`recorded` is the text of the workload's recorded inputs, if it has any."""
    try:
        definition = Definition(json.loads(reference))
        lines = definition.lines(workload, texts)
        ids = [case["externalId"] for case in workload["cases"]] if "cases" in workload else [""]
        tensors = recorded_cases(recorded) if recorded else [{}] * len(lines)
        cases = []
        for case_id, line, recorded_tensors in zip(ids, lines, tensors, strict=True):
            inputs: dict[str, Any] = dict(line["inputs"])
            inputs |= {name: {"type": RECORDED, "base64": one["base64"]} for name, one in recorded_tensors.items()}
            _require_drawable(inputs)
            sizes = definition.sizes(line)
            cases.append({"id": case_id, "sizes": sizes, "inputs": inputs, "tolerance": line.get("tolerance") or {}})
    except (RecordError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise RunnerTrouble(f"The definition and the workload do not fit together: {error}") from None
    return cases


def _require_drawable(inputs: Mapping[str, Any]) -> None:
    for name, given in inputs.items():
        if given["type"] not in (*GENERATORS, "scalar") and "base64" not in given:
            raise RunnerTrouble(f"The input {name} comes from recorded data ({given['type']}) that the job lacks.")


def whole_entry(entry: EntryPoint, operation: OperationSpec, code: str, solution: str) -> EntryPoint:
    """With the path, the symbol and the interface, which another index's record may have left out.

    `solution` is the solution's JSON, if that is at hand. `code` is either that JSON or one of the files in it.
    """
    if solution:
        try:
            entry, code = _as_the_solution_says(entry, code, solution)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise RunnerTrouble(f"The solution's JSON cannot be read: {error!r}") from None
    if "interface" in entry:
        return entry
    passes_destinations = takes_destinations(code, entry["symbol"], operation)
    if passes_destinations is None:
        raise RunnerTrouble("Neither the record nor the code says whether the function returns its outputs.")
    return {**entry, "interface": _interface(passes_destinations)}


def _as_the_solution_says(entry: EntryPoint, code: str, solution: str) -> tuple[EntryPoint, str]:
    """The entry point, and the text of its file. What the record itself says comes first."""
    document = json.loads(solution)
    files = {source["path"]: source["content"] for source in document["sources"]}
    if code != solution and code not in files.values():
        raise RunnerTrouble("The solution's JSON does not hold the code that the record names.")
    path, _, symbol = document["spec"]["entry_point"].rpartition("::")
    stated: Any = {"path": path or next(iter(files)), "symbol": symbol}
    if (passes_destinations := document["spec"].get("destination_passing_style")) is not None:
        stated["interface"] = _interface(passes_destinations)
    stated |= entry
    return stated, files.get(stated["path"], "")


def _interface(passes_destinations: bool) -> str:
    return DESTINATION_PASSING if passes_destinations else VALUE_RETURNING
