"""Arithmetic on sizes, read from a syntax tree. Nothing is executed, and no result can grow large."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from kernelindex_kit.records.values import LARGEST

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= LARGEST


def calculate(operation: ast.AST, *operands: Any) -> Any:
    """The result, or None where there is no number of a sensible size."""
    if type(operation) not in _OPERATORS or not all(map(is_number, operands)):
        return None
    if isinstance(operation, ast.Pow | ast.LShift) and operands[1] > 64:
        return None
    try:
        result = _OPERATORS[type(operation)](*operands)
    except (ArithmeticError, TypeError, ValueError):
        return None
    return result if is_number(result) else None


def evaluate(node: ast.expr, names: Mapping[str, int]) -> Any:
    """The value of an expression over these names, or None where it has none."""
    match node:
        case ast.Constant(value) if is_number(value):
            return value
        case ast.Name(name):
            return names.get(name)
        case ast.UnaryOp(operation, operand):
            return calculate(operation, evaluate(operand, names))
        case ast.BinOp(left, binary, right):
            return calculate(binary, evaluate(left, names), evaluate(right, names))
    return None
