"""Whether what a rerun ran is what the claim's manifests describe."""

import re
from collections.abc import Mapping
from typing import cast

from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import reference_digest, source_digest
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.measurement import Case, Measurement


def differences_from_claim(
    measurement: Measurement, operation: OperationSpec, workload: WorkloadSpec, implementation: ImplementationRevision
) -> list[str]:
    """Each way in which what ran is not what the manifests describe, as a sentence."""
    digests = [
        ("reference", measurement["referenceDigest"], reference_digest(operation)),
        ("source", measurement["sourceDigest"], source_digest(implementation)),
    ]
    found = [f"The {role} that ran is {ran}, not {claimed}." for role, ran, claimed in digests if ran != claimed]
    cases = measurement["cases"]
    claimed_cases = cast(WorkloadSuite, workload).get("cases")
    expected = len(claimed_cases) if claimed_cases else 1
    if len(cases) > expected or (len(cases) < expected and measurement["status"] == "passed"):
        return [*found, f"{len(cases)} cases ran, not {expected}."]
    if claimed_cases:
        for case, claimed_case in zip(cases, claimed_cases, strict=False):
            found += _other_values(case, claimed_case["axes"])
    elif cases:
        found += _other_case(cases[0], operation, cast(WorkloadCase, workload))
    return found


def _other_case(case: Case, operation: OperationSpec, workload: WorkloadCase) -> list[str]:
    places = {argument["name"]: place for place, argument in enumerate(operation["inputs"], 1)}
    scalars = {
        f"input_{places[name]}" if name in places else name: scalar["value"]
        for name, scalar in workload.get("scalars", {}).items()
    }
    found = _other_values(case, {**workload["axes"], **scalars})
    claimed = sorted(workload["tensors"].items(), key=lambda item: places.get(item[0], 0))
    # A manifest counts a tensor of no dimensions as a scalar.
    passed = [given for given in case["inputs"] if given["shape"]]
    if len(claimed) != len(passed):
        return [*found, f"{len(passed)} tensors were passed, not {len(claimed)}."]
    return found + [
        f"The input {name} was {ran['dtype']} {ran['shape']}, not {tensor['dtype']} {tensor['shape']}."
        for (name, tensor), ran in zip(claimed, passed, strict=True)
        if (ran["shape"], ran["dtype"]) != (tensor["shape"], tensor["dtype"])
    ]


def _other_values(case: Case, claimed: Mapping[str, float]) -> list[str]:
    found = []
    for name, value in claimed.items():
        # Names such as N and n share a token, so a manifest numbers the second.
        spellings = (name, re.sub(r"_\d+$", "", name))
        ran = [given for own, given in case["values"].items() if names.token(own) in spellings]
        if value not in ran:
            found.append(f"{name} was {format(ran[0], '.12g') if ran else 'not set'}, not {value:.12g}.")
    return found
