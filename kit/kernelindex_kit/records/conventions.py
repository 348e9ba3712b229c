"""Facts that a workload manifest has no field for, and the fields that carry them instead.

Importers write them, and the rules and the pages read them back. They are hashed, so none may change.
"""

import re
from collections.abc import Mapping
from typing import Any

from kernelindex_kit.records import names

# Among a case's scalars: a fingerprint of the files that its inputs are read from.
INPUT_FILES = "input_files_id"
# The generator of a tensor that is read from such a file.
RECORDED = "safetensors"
# A suite's `correctness.description` is these words, and then the digest of the file that holds its whole cases.
SUITE_NOTE = "Every case must match the reference. Inputs and tolerances are those of the workload file "
# These words may follow, and then the digest of the file that holds the cases' recorded inputs.
INPUTS_NOTE = ". Its recorded inputs are in "

_PLAIN_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_]{0,40}[A-Za-z0-9])?")


def workloads_digest(workload: Mapping[str, Any]) -> str:
    """The digest of a suite's workload file. Empty for a workload that names none."""
    description: str = workload["correctness"].get("description", "")
    if not description.startswith(SUITE_NOTE):
        return ""
    return description.removeprefix(SUITE_NOTE).partition(INPUTS_NOTE)[0]


def inputs_digest(workload: Mapping[str, Any]) -> str:
    """The digest of the file of its recorded inputs. Empty for a workload that names none, as a trace's does not."""
    if "cases" in workload:
        description: str = workload["correctness"].get("description", "")
        return description.partition(INPUTS_NOTE)[2]
    for tensor in workload["tensors"].values():
        data = tensor.get("data", {})
        if data.get("generator") == RECORDED and "artifact" in data:
            digest: str = data["artifact"]["digest"]
            return digest
    return ""


def flag_of(name: str, value: str) -> str:
    """The name of the true scalar that stands for a setting in words, such as `layout_nhwc` for layout=nhwc.

    Values such as "v1.5" and "v1-5" make the same token, so their flags end in a fingerprint of the value.
    """
    flag = names.token(f"{name}_{value}")
    if _PLAIN_VALUE.fullmatch(value):
        return flag
    return f"{flag}_{names.fingerprint(value):x}"
