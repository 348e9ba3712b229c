"""A KernelBench problem's source as an operation, a workload and implementations. The source is never executed."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kernelindex_kit.importers.families import family_of
from kernelindex_kit.importers.kernelbench_inputs import Constant, Input, Module, Tensor
from kernelindex_kit.importers.limits import MOST_SOURCE_BYTES, check_size
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.implementation import EntryPoint, ImplementationRevision, Licensing
from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from kernelindex_kit.records.kinds.workload import Scalar, WorkloadCase, WorkloadSpec
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD, Manifest

PYTHON = "text/x-python"
EAGER = "torch_eager"
COMPILED = "torch_compile_inductor"


@dataclass(frozen=True, slots=True)
class Code:
    """An implementation, with the files that a bundle carries for it."""

    implementation: Manifest[ImplementationRevision]
    files: tuple[File, ...]


@dataclass(frozen=True, slots=True)
class KernelBenchProblem:
    operation: Manifest[OperationSpec]
    workload: Manifest[WorkloadSpec]
    reference: File
    # Empty for a file that KernelBench's repository does not hold.
    url: str

    def workload_in(self, precision: str) -> Manifest[WorkloadSpec]:
        """The scripts can cast the inputs and the model to another precision, which makes it other work."""
        if precision in ("", "fp32"):
            return self.workload
        spec = self.workload.document["spec"]
        tensors = {name: t | {"dtype": precision} if t["dtype"] == "fp32" else t for name, t in spec["tensors"].items()}
        name = names.slug(f"{self.workload.metadata['name']}-{precision}", 200)
        return WORKLOAD.build({"name": name}, spec | {"tensors": tensors})

    def baseline(self, interface: str = EAGER) -> Code:
        """The problem's own `Model`: EAGER, COMPILED, or `torch_compile_<backend>[_<mode>]`."""
        mode = interface.removeprefix("torch_compile").replace("_", " ").strip() or "inductor"
        label = "PyTorch eager" if interface == EAGER else f"torch.compile ({mode})"
        name = f"{self.operation.metadata['name']}-{'torch' if interface == EAGER else interface}"
        metadata = _metadata(f"{self.operation.title} · {label}", name, self.url)
        source = replace(self.reference, role="source")
        entry: EntryPoint = {"language": "python", "symbol": "Model.forward", "interface": interface}
        spec = self._implementation(entry, source, {"declared": "MIT", "concluded": "MIT"} if self.url else {})
        return Code(IMPLEMENTATION.build(metadata, spec), (source, self.reference))

    def candidate(self, text: str, file_name: str, *, label: str = "") -> Code:
        """A `ModelNew`. With no text it is known only by its label, which then keeps it apart from others."""
        label = label or file_name.removesuffix(".py")
        source = File.of("source", file_name[-200:], PYTHON, text) if text else None
        language = "cuda" if "load_inline" in text else "triton" if "triton.jit" in text else "python"
        entry: EntryPoint = {"language": language if text else "unknown", "symbol": "ModelNew.forward"}
        spec = self._implementation({**entry, "interface": EAGER}, source, {})
        if not source:
            spec["projectRevision"]["version"] = label[-100:]
        metadata = names.titled(f"{self.operation.title} · {label}", f"{self.operation.metadata['name']}-{label}")
        return Code(IMPLEMENTATION.build(metadata, spec), (source, self.reference) if source else (self.reference,))

    def _implementation(self, entry: EntryPoint, source: File | None, licensing: Licensing) -> ImplementationRevision:
        spec: ImplementationRevision = {
            "projectRevision": {},
            "operation": {"specDigest": self.operation.digest},
            "callable": entry,
            "support": {"hardwareArchitectures": [], "dtypes": []},
            "licensing": licensing,
        }
        if source:
            spec["source"] = {"contentDigest": source.digest, "fileName": source.file_name, "sizeBytes": source.size}
        return spec


def read_problem(
    text: str, file_name: str, *, level: int | None = None, url: str = "", observed: Sequence[Input] = ()
) -> KernelBenchProblem:
    """`observed` is what a runner saw `get_inputs()` return. It is used where reading the source cannot tell."""
    try:
        module = Module(_parse(text))
        try:
            inputs = module.inputs()
        except RecordError:
            if not (inputs := list(observed)):
                raise
    except RecursionError:
        raise RecordError("has an expression that is nested too deeply") from None

    stem = file_name.removesuffix(".py")
    title = re.sub(r"_+", " ", re.sub(r"^\d+_", "", stem)).strip()
    name = f"kernelbench-l{level}-{stem}" if level else stem
    reference = File.of("reference", file_name, PYTHON, text)
    arguments, case = _arguments(inputs, module.init_constants())
    operation = OPERATION.build(
        _metadata(title, name, url),
        {
            "family": "model" if level and level >= 3 else family_of(stem),
            "axes": {axis: {"role": "variable", "type": "integer"} for axis in [*case["axes"], "out"]},
            "inputs": arguments,
            # Only running the model would tell its output's shape.
            "outputs": [{"name": "out", "tensor": {"shape": ["out"], "dtype": "float"}}],
            "semantics": {"mutation": "none", "determinism": "unspecified"},
            "reference": {
                "language": "python",
                "artifact": {"uri": url, "digest": reference.digest} if url else reference.ref,
            },
        },
    )
    case["operationSpecDigest"] = operation.digest
    workload = WORKLOAD.build({"name": names.slug(f"{name}-case", 200)}, case)
    return KernelBenchProblem(operation, workload, reference, url)


def same_code(one: str, other: str) -> bool:
    """Whether two sources differ only in layout, comments and docstrings."""
    return one == other or _code(one) == _code(other)


def _code(text: str) -> str:
    try:
        tree = _parse(text)
    except RecordError:
        return text
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _parse(text: str) -> ast.Module:
    check_size(len(text), MOST_SOURCE_BYTES, "a problem's source")
    try:
        return ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, MemoryError) as error:
        cause = f"is not valid Python: {getattr(error, 'msg', error)}"
        raise RecordError(Problem(cause, line=getattr(error, "lineno", None))) from None


def _arguments(inputs: list[Input], constants: dict[str, float]) -> tuple[list[Argument], WorkloadCase]:
    sizes = (size for given in inputs if isinstance(given.value, Tensor) for size in given.value.shape)
    axes = {size.name: int(size) for size in sizes if isinstance(size, Constant)}
    spelt = names.tokens({**axes, **constants})
    scalars = {spelt[name]: _scalar(value) for name, value in constants.items() if name not in axes}
    case: WorkloadCase = {
        "operationSpecDigest": "",
        "axes": {spelt[name]: size for name, size in axes.items()},
        "tensors": {},
        "correctness": {"comparator": "not_asserted"},
    }
    arguments: list[Argument] = []
    for position, given in enumerate(inputs, 1):
        name, value = names.token(given.name), given.value
        if not given.name or any(name == argument["name"] for argument in arguments):
            name = f"input_{position}"
        if not isinstance(value, Tensor):
            scalars[name] = _scalar(value)
            arguments.append({"name": name, "scalar": {"dtype": scalars[name]["dtype"]}})
        elif not value.shape:
            arguments.append({"name": name, "scalar": {"dtype": value.dtype}})
        else:
            shape: list[int | str] = [spelt[size.name] if isinstance(size, Constant) else size for size in value.shape]
            arguments.append({"name": name, "tensor": {"shape": shape, "dtype": value.dtype}})
            case["tensors"][name] = {"shape": list(map(int, value.shape)), "dtype": value.dtype}
    if scalars:
        case["scalars"] = scalars
    return arguments, case


def _scalar(value: float) -> Scalar:
    return {"dtype": "int32" if value == int(value) else "fp32", "value": float(value)}


def _metadata(title: str, name: str, url: str) -> Metadata:
    metadata = names.titled(title, name)
    if url:
        metadata["sourceRefs"] = [{"url": url}]
    return metadata
