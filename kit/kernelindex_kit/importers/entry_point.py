"""How a solution's function is called, as far as its Python code says. The code is never executed."""

import ast
import math

from kernelindex_kit.importers.limits import MOST_CODE_BYTES
from kernelindex_kit.records.kinds.operation import OperationSpec


def takes_destinations(text: str, symbol: str, operation: OperationSpec) -> bool | None:
    """True if it takes the inputs and then the outputs, False if only the inputs, and None if that cannot be told."""
    parameters = _parameters(text, symbol)
    if not parameters:
        return None
    named = len(parameters.posonlyargs) + len(parameters.args)
    fewest = named - len(parameters.defaults)
    most = math.inf if parameters.vararg else named
    inputs, outputs = len(operation["inputs"]), len(operation["outputs"])
    fits_inputs = fewest <= inputs <= most
    fits_both = fewest <= inputs + outputs <= most
    return None if fits_inputs == fits_both else fits_both


def _parameters(text: str, symbol: str) -> ast.arguments | None:
    if len(text) > MOST_CODE_BYTES:
        return None
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return None
    functions = {node.name: node.args for node in module.body if isinstance(node, ast.FunctionDef)}
    return functions.get(symbol)
