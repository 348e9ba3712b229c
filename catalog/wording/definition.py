"""What an operation computes, as labelled facts."""

from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from runs.facts import Facts


def definition_facts(spec: OperationSpec) -> Facts:
    """Inputs and outputs are one to a line."""
    fixed_sizes = [f"{name} = {axis['value']}" for name, axis in spec["axes"].items() if "value" in axis]
    facts = {
        "Computes": spec["semantics"].get("expression", ""),
        "Inputs": "\n".join(_with_type(argument) for argument in spec["inputs"]),
        "Outputs": "\n".join(_with_type(argument) for argument in spec["outputs"]),
        "Fixed sizes": " · ".join(fixed_sizes),
    }
    return [(label, text) for label, text in facts.items() if text]


def _with_type(argument: Argument) -> str:
    name = argument["name"]
    if tensor := argument.get("tensor"):
        shape = ", ".join(map(str, tensor["shape"]))
        return f"{name}: {tensor['dtype']} [{shape}]"
    if "scalar" in argument:
        return f"{name}: {argument['scalar']['dtype']}"
    return name
