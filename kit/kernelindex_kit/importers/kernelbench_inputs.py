"""What a KernelBench problem's `get_inputs()` returns, worked out from its syntax tree.

None stands for a value that only running the code would tell. It spreads, so a shape is either right or unknown.
"""

import ast
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from kernelindex_kit.importers.arithmetic import calculate, is_number
from kernelindex_kit.records import names
from kernelindex_kit.records.errors import Problem, RecordError

_LONGEST_SEQUENCE = 64
_FLOATS = ("fp16", "bf16", "fp32", "fp64")
_INTEGERS = ("uint8", "int8", "int16", "int32", "int64")
# Some KernelBench commits add `rand_mix` to torch, with the arguments of `rand`.
_FACTORIES = {"rand", "randn", "rand_mix", "zeros", "ones", "empty"}
_CASTS = {"float", "double", "half", "bfloat16", "long", "int", "short", "bool"}
_SHAPE_KEEPING = {"abs", "clone", "contiguous", "cpu", "cuda", "detach", "relu", "requires_grad_", "tril", "triu"}
_SHAPE_KEEPING |= {f"{factory}_like" for factory in _FACTORIES} | {"normal_", "uniform_", "fill_", "zero_"}
_SHAPE_KEEPING_FOR_FLOATS = {"clamp", "cos", "exp", "log", "log_softmax", "sigmoid", "sin", "softmax", "sqrt", "tanh"}


class Constant(int):
    """A whole number that a shape names directly, and so an axis."""

    name: str


@dataclass(frozen=True, slots=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True, slots=True)
class _DType:
    name: str


@dataclass(frozen=True, slots=True)
class Input:
    """`name` is empty for a value that no variable holds."""

    name: str
    value: Tensor | float


class Module:
    def __init__(self, tree: ast.Module) -> None:
        self._functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
        self._default_dtype: str | None = "fp32"
        self._constants: dict[str, Any] = {}
        self._scope = self._constants
        for statement in tree.body:
            if not (isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)):
                self._run(statement)

    def init_constants(self) -> dict[str, float]:
        """The numeric constants that `get_init_inputs()` names."""
        function = self._functions.get("get_init_inputs", ast.Pass())
        named = (node.id for node in ast.walk(function) if isinstance(node, ast.Name))
        return {name: self._constants[name] for name in named if is_number(self._constants.get(name))}

    def inputs(self) -> list[Input]:
        function = self._functions.get("get_inputs")
        if not function:
            raise RecordError("is not a KernelBench problem: it has no get_inputs()")
        self._scope = {}
        for statement in function.body:
            if not any(isinstance(node, ast.Return) for node in ast.walk(statement)):
                self._run(statement)
                continue
            returned = statement.value if isinstance(statement, ast.Return) else None
            values = self._value(returned)
            if isinstance(values, tuple) and values and all(isinstance(v, Tensor) or is_number(v) for v in values):
                nodes = getattr(returned, "elts", [])
                named = [getattr(node, "id", "") for node in nodes] if len(nodes) == len(values) else [""] * len(values)
                return [Input(name, value) for name, value in zip(named, values, strict=True)]
            break
        cause = "its shapes and dtypes cannot be read without running it; make each input by a plain torch call"
        raise RecordError(Problem(cause, "get_inputs()", function.lineno))

    def _run(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets, value):
                result = self._value(value)
                for target in targets:
                    self._bind(target, result)
            case ast.AnnAssign(target, _, value):
                self._bind(target, self._value(value))
            case ast.AugAssign(target, operation, value):
                before = self._value(target)
                after = self._combine(operation, before, self._value(value))
                self._bind(target, before if isinstance(before, Tensor) else after)
            case ast.Expr(ast.Call(ast.Attribute(_, "set_default_dtype"), [argument])):
                self._default_dtype = getattr(self._value(argument), "name", None)
            case ast.FunctionDef() | ast.ClassDef():
                pass
            case ast.Expr(call) if self._value(call) is not None:
                pass
            case _:
                self._forget(statement)

    def _forget(self, statement: ast.AST) -> None:
        """Drop whatever a statement that is not understood may have changed."""
        for node in ast.walk(statement):
            match node:
                case ast.Name(name, ast.Store()) | ast.Call(ast.Attribute(ast.Name(name))):
                    self._scope[name] = None
                case ast.Subscript(ast.Name(name), _, ast.Store()) if not isinstance(self._scope.get(name), Tensor):
                    self._scope[name] = None

    def _bind(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._scope[name] = value
            case ast.Tuple(parts) | ast.List(parts) if isinstance(value, tuple) and len(value) == len(parts):
                for part, item in zip(parts, value, strict=True):
                    self._bind(part, item)
            case _:
                self._forget(target)

    def _value(self, node: ast.expr | None) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._named(name)
            case ast.Tuple(items) | ast.List(items):
                return self._sequence(items)
            case ast.UnaryOp(operation, operand):
                value = self._value(operand)
                return value if isinstance(value, Tensor) else calculate(operation, value)
            case ast.BinOp(left, binary, right):
                return self._combine(binary, self._value(left), self._value(right))
            case ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() | ast.Eq() | ast.NotEq()], [right]):
                result = self._combine(ast.Add(), self._value(left), self._value(right))
                return replace(result, dtype="bool") if isinstance(result, Tensor) else None
            case ast.Subscript(sequence, index):
                values, position = self._value(sequence), self._value(index)
                known = isinstance(values, tuple) and isinstance(position, int)
                return values[position] if known and -len(values) <= position < len(values) else None
            case ast.Attribute(ast.Name("torch"), name):
                return _DType(names.dtype(name))
            case ast.Attribute(owner, name) if isinstance(tensor := self._value(owner), Tensor):
                flipped = replace(tensor, shape=tensor.shape[::-1])
                return {"shape": tensor.shape, "dtype": _DType(tensor.dtype), "T": flipped}.get(name)
            case ast.Call(ast.Attribute(owner, name), arguments, keywords):
                in_torch = ast.unparse(owner) in ("torch", "F", "torch.nn.functional")
                values = self._sequence(arguments if in_torch else [owner, *arguments])
                named = {str(keyword.arg): self._value(keyword.value) for keyword in keywords}
                return self._call(name, values, named) if values else None
        return None

    def _named(self, name: str) -> Any:
        if name in self._scope:
            return self._scope[name]
        value = self._constants.get(name)
        if type(value) is int:
            value = Constant(value)
            value.name = name
        return value

    def _sequence(self, nodes: list[ast.expr]) -> tuple[Any, ...] | None:
        values: list[Any] = []
        for node in nodes:
            items = self._value(node.value) if isinstance(node, ast.Starred) else (self._value(node),)
            if not isinstance(items, tuple) or len(values) + len(items) > _LONGEST_SEQUENCE:
                return None
            values += items
        return tuple(values)

    def _call(self, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Tensor | None:
        first = arguments[0]
        dtype = self._default_dtype
        shape: Any = None
        if isinstance(first, Tensor):
            dtype = names.dtype(name) if name in _CASTS else first.dtype
            if name == "to":
                # Anything but a dtype or a device's name could be either.
                targets = [value for value in arguments[1:] if not isinstance(value, str)]
                dtype = getattr(targets[0], "name", None) if targets else dtype
            if name in _CASTS | _SHAPE_KEEPING | {"to"} or (name in _SHAPE_KEEPING_FOR_FLOATS and dtype in _FLOATS):
                shape = first.shape
        elif name in _FACTORIES:
            shape = first if isinstance(first, tuple) else arguments
        elif name == "randint":
            shape, dtype = keywords.get("size", arguments[-1]), "int64"
        elif name in ("arange", "randperm") and len(arguments) == 1:
            shape, dtype = arguments, "int64"
        if "dtype" in keywords or "None" in keywords:
            dtype = getattr(keywords.get("dtype"), "name", None)
        sized = isinstance(shape, tuple) and all(isinstance(size, int) and size >= 0 for size in shape)
        return Tensor(shape, dtype) if sized and dtype else None

    def _combine(self, operation: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(left, tuple) and isinstance(right, tuple) and isinstance(operation, ast.Add):
            return left + right if len(left) + len(right) <= _LONGEST_SEQUENCE else None
        tensors = [value for value in (left, right) if isinstance(value, Tensor)]
        if not tensors:
            return calculate(operation, left, right)
        if isinstance(operation, ast.MatMult) or not all(isinstance(v, Tensor) or is_number(v) for v in (left, right)):
            return None
        sizes = zip_longest(*(tensor.shape[::-1] for tensor in tensors), fillvalue=1)
        shape = tuple(max(pair) for pair in sizes)[::-1]
        # Tensors with dimensions decide the dtype; a plain number or a bare scalar can only turn integers into floats.
        dtypes = {tensor.dtype for tensor in tensors if tensor.shape or not shape}
        if len(dtypes) > 1:
            return None
        dtype: str | None = dtypes.pop()
        if dtype not in _FLOATS:
            if dtype not in _INTEGERS or any(tensor.dtype != dtype for tensor in tensors):
                return None
            if isinstance(operation, ast.Div) or float in (type(left), type(right)):
                dtype = self._default_dtype
        return Tensor(shape, dtype) if dtype else None
