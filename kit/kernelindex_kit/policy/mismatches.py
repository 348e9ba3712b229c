"""Whether what a rerun ran is what the claim's manifests describe."""

import re
from collections.abc import Mapping
from typing import cast

from kernelindex_kit.policy.casting import cast_precision
from kernelindex_kit.policy.kernelbot import is_task_workload, scored_cases
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import reference_digest, source_digest
from kernelindex_kit.records.conventions import INPUT_FILES
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec
from kernelindex_kit.records.measurement import Case, Measurement


def differences_from_claim(
    measurement: Measurement,
    operation: OperationSpec,
    workload: WorkloadSpec,
    implementation: ImplementationRevision,
    attached_reference: str = "",
) -> list[str]:
    """Each way in which what ran is not what the manifests describe, as a sentence."""
    reference = reference_digest(operation) or attached_reference
    return _other_code(measurement, reference, implementation) + _other_cases(measurement, operation, workload)


def _other_code(measurement: Measurement, reference: str, implementation: ImplementationRevision) -> list[str]:
    digests = [
        ("reference", measurement["referenceDigest"], reference),
        ("source", measurement["sourceDigest"], source_digest(implementation)),
    ]
    return [f"The {role} that ran is {ran}, not {claimed}." for role, ran, claimed in digests if ran != claimed]


def _other_cases(measurement: Measurement, operation: OperationSpec, workload: WorkloadSpec) -> list[str]:
    cases = measurement["cases"]
    suite_cases = scored_cases(workload)
    expected = len(suite_cases) if suite_cases else 1
    # A measurement that fails stops early, so it may have fewer.
    lacks_cases = len(cases) < expected and measurement["status"] == "passed"
    if len(cases) > expected or lacks_cases:
        return [f"{len(cases)} cases ran, not {expected}."]

    found = []
    if suite_cases:
        for case, suite_case in zip(cases, suite_cases, strict=False):
            found += _other_values(case, suite_case["axes"])
            # Two cases of a GPU MODE task can have the same axes.
            if is_task_workload(workload) and case["id"] != suite_case["externalId"]:
                found.append(f"The case “{case['id']}” ran, not “{suite_case['externalId']}”.")
    elif cases and is_task_workload(workload):
        # The axes are all that the task makes its inputs from. The public export lists only some of its tensors.
        found += _other_values(cases[0], cast(WorkloadCase, workload)["axes"])
    elif cases:
        claimed = cast(WorkloadCase, workload)
        positions = {argument["name"]: position for position, argument in enumerate(operation["inputs"], 1)}
        found += _other_values(cases[0], _claimed_values(claimed, positions))
        found += _other_tensors(cases[0], claimed, positions, cast_precision(operation, workload))
    return found


def _claimed_values(workload: WorkloadCase, positions: Mapping[str, int]) -> dict[str, float]:
    """Its axes and scalars. The harness reports a scalar that is an input by its position."""
    values: dict[str, float] = dict(workload["axes"])
    for name, scalar in workload.get("scalars", {}).items():
        if name == INPUT_FILES:
            # It stands for the paths of recorded inputs. The job names the file of those by its digest.
            continue
        reported_name = f"input_{positions[name]}" if name in positions else name
        values[reported_name] = scalar["value"]
    return values


def _other_values(case: Case, claimed: Mapping[str, float]) -> list[str]:
    found = []
    for name, claimed_value in claimed.items():
        # Names such as N and n share a token, so a manifest numbers the second.
        spellings = (name, re.sub(r"_\d+$", "", name))
        values = [value for own_name, value in case["values"].items() if names.token(own_name) in spellings]
        if claimed_value not in values:
            actual = f"{values[0]:.12g}" if values else "not set"
            found.append(f"{name} was {actual}, not {claimed_value:.12g}.")
    return found


def _other_tensors(case: Case, workload: WorkloadCase, positions: Mapping[str, int], precision: str) -> list[str]:
    claimed_names = sorted(workload["tensors"], key=lambda name: positions.get(name, 0))
    # A manifest counts a tensor of no dimensions as a scalar.
    passed = [given for given in case["inputs"] if given["shape"]]
    if len(claimed_names) != len(passed):
        return [f"{len(passed)} tensors were passed, not {len(claimed_names)}."]
    found = []
    for name, ran in zip(claimed_names, passed, strict=True):
        claimed = workload["tensors"][name]
        # KernelBench casts even a mask of booleans, which the workload still lists as it was written.
        dtypes = (claimed["dtype"], precision)
        if ran["shape"] != claimed["shape"] or ran["dtype"] not in dtypes:
            found.append(
                f"The input {name} was {ran['dtype']} {ran['shape']}, not {claimed['dtype']} {claimed['shape']}."
            )
    return found
