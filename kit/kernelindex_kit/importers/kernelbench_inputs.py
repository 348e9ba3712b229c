"""What a KernelBench problem's `get_inputs()` returns, worked out from its syntax tree. Nothing is executed.

None stands for a value that only running the code would tell. Whatever is computed from None is None too, so a shape
is either right or unknown.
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


class NamedSize(int):
    """A whole number that remembers the module's constant that it came from. In a shape, it becomes an axis."""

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


class ProblemModule:
    """Follows a problem's assignments, keeping numbers, tuples, and the shapes and dtypes of tensors."""

    def __init__(self, tree: ast.Module) -> None:
        self._functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
        self._default_dtype: str | None = "fp32"
        self._constants: dict[str, Any] = {}
        self._scope = self._constants
        for statement in tree.body:
            is_main_block = isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)
            if not is_main_block:
                self._follow(statement)

    def init_constants(self) -> dict[str, float]:
        """The numeric constants that `get_init_inputs()` names."""
        function = self._functions.get("get_init_inputs")
        if not function:
            return {}
        named = (node.id for node in ast.walk(function) if isinstance(node, ast.Name))
        return {name: self._constants[name] for name in named if is_number(self._constants.get(name))}

    def inputs(self) -> list[Input]:
        function = self._functions.get("get_inputs")
        if not function:
            raise RecordError("is not a KernelBench problem: it has no get_inputs()")
        self._scope = {}
        for statement in function.body:
            if isinstance(statement, ast.Return):
                if inputs := self._returned_inputs(statement.value):
                    return inputs
                break
            # A return inside a branch or a loop may or may not be taken.
            if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
                break
            self._follow(statement)
        cause = "its shapes and dtypes cannot be read without running it; make each input by a plain torch call"
        raise RecordError(Problem(cause, "get_inputs()", function.lineno))

    def _returned_inputs(self, returned: ast.expr | None) -> list[Input]:
        """Empty unless it is a sequence whose every item is known."""
        values = self._value(returned)
        if not isinstance(values, tuple) or not all(_is_tensor_or_number(value) for value in values):
            return []
        items = returned.elts if isinstance(returned, ast.List | ast.Tuple) else []
        if len(items) != len(values):
            return [Input("", value) for value in values]
        variables = [item.id if isinstance(item, ast.Name) else "" for item in items]
        return [Input(variable, value) for variable, value in zip(variables, values, strict=True)]

    def _follow(self, statement: ast.stmt) -> None:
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
                # A tensor that is changed in place keeps its shape and its dtype.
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
                # A comparison broadcasts as an addition does.
                result = self._combine(ast.Add(), self._value(left), self._value(right))
                return replace(result, dtype="bool") if isinstance(result, Tensor) else None
            case ast.Subscript(sequence, index):
                return _item(self._value(sequence), self._value(index))
            case ast.Attribute(ast.Name("torch"), name):
                return _DType(names.dtype(name))
            case ast.Attribute(owner, name):
                return _attribute(self._value(owner), name)
            case ast.Call(ast.Attribute(owner, name), arguments, keywords):
                # `x.abs()` is read as `torch.abs(x)`.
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
            value = NamedSize(value)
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
            dtype = _dtype_after(name, first, arguments[1:])
            if _keeps_shape(name, dtype):
                shape = first.shape
        elif name in _FACTORIES:
            shape = first if isinstance(first, tuple) else arguments
        elif name == "randint":
            shape = keywords.get("size", arguments[-1])
            dtype = "int64"
        elif name in ("arange", "randperm") and len(arguments) == 1:
            shape = arguments
            dtype = "int64"
        # `**keywords` has the name "None", and could hold a dtype.
        if "dtype" in keywords or "None" in keywords:
            dtype = getattr(keywords.get("dtype"), "name", None)
        is_known_shape = isinstance(shape, tuple) and all(isinstance(size, int) and size >= 0 for size in shape)
        return Tensor(shape, dtype) if is_known_shape and dtype else None

    def _combine(self, operation: ast.operator, left: Any, right: Any) -> Any:
        """The value of a binary operation on tuples, numbers or tensors."""
        if isinstance(left, tuple) and isinstance(right, tuple) and isinstance(operation, ast.Add):
            return left + right if len(left) + len(right) <= _LONGEST_SEQUENCE else None
        tensors = [value for value in (left, right) if isinstance(value, Tensor)]
        if not tensors:
            return calculate(operation, left, right)
        if isinstance(operation, ast.MatMult) or not _is_tensor_or_number(left) or not _is_tensor_or_number(right):
            return None
        shape = _broadcast(tensors)
        makes_floats = isinstance(operation, ast.Div) or isinstance(left, float) or isinstance(right, float)
        dtype = self._promoted_dtype(tensors, shape, makes_floats)
        return Tensor(shape, dtype) if dtype else None

    def _promoted_dtype(self, tensors: list[Tensor], shape: tuple[int, ...], makes_floats: bool) -> str | None:
        """Tensors with dimensions decide it. A number or a tensor without any can only turn integers into floats."""
        dtypes = {tensor.dtype for tensor in tensors if tensor.shape or not shape}
        if len(dtypes) > 1:
            return None
        dtype = dtypes.pop()
        if dtype in _FLOATS:
            return dtype
        if dtype not in _INTEGERS or any(tensor.dtype != dtype for tensor in tensors):
            return None
        return self._default_dtype if makes_floats else dtype


def _is_tensor_or_number(value: object) -> bool:
    return isinstance(value, Tensor) or is_number(value)


def _item(sequence: object, index: object) -> Any:
    if isinstance(sequence, tuple) and isinstance(index, int) and -len(sequence) <= index < len(sequence):
        return sequence[index]
    return None


def _attribute(tensor: object, name: str) -> Any:
    if not isinstance(tensor, Tensor):
        return None
    match name:
        case "shape":
            return tensor.shape
        case "dtype":
            return _DType(tensor.dtype)
        case "T":
            return replace(tensor, shape=tensor.shape[::-1])
    return None


def _dtype_after(method: str, tensor: Tensor, arguments: tuple[Any, ...]) -> str | None:
    if method in _CASTS:
        return names.dtype(method)
    if method == "to":
        # Text is a device's name. Any other argument may be a dtype, so one that is not known leaves it unknown.
        for argument in arguments:
            if not isinstance(argument, str):
                return getattr(argument, "name", None)
    return tensor.dtype


def _keeps_shape(method: str, dtype: str | None) -> bool:
    if method in _SHAPE_KEEPING_FOR_FLOATS:
        return dtype in _FLOATS
    return method == "to" or method in _CASTS or method in _SHAPE_KEEPING


def _broadcast(tensors: list[Tensor]) -> tuple[int, ...]:
    """Shapes line up from their last dimension."""
    backwards = [reversed(tensor.shape) for tensor in tensors]
    sizes = [max(aligned) for aligned in zip_longest(*backwards, fillvalue=1)]
    return tuple(reversed(sizes))
