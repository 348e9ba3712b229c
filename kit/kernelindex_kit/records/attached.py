"""Files that a rerun needs although no manifest names them.

A manifest's digest covers all of it, so a file that is found later cannot be written in. The index attaches it to the
manifest instead, and its digest goes beside the manifests: in a claim, in a task, and under a result's signature.
"""

from typing import Literal

# An operation's reference, all the files of an implementation's solution, or a workload's recorded inputs.
AttachedRole = Literal["reference", "solution", "inputs"]


def manifests_by_role(*, operation: str, workload: str, implementation: str) -> dict[str, str]:
    """Of a run's manifests, the digest of the one to which a file of each role is attached."""
    return {"reference": operation, "solution": implementation, "inputs": workload}
