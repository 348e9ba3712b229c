"""A KernelBench problem's code as an operation, a workload and implementations. The code is never executed."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from kernelindex_kit.importers.families import family_of
from kernelindex_kit.importers.kernelbench_inputs import Input, NamedSize, ProblemModule, Tensor
from kernelindex_kit.importers.limits import MOST_CODE_BYTES, check_size
from kernelindex_kit.policy.runnable import EAGER
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.implementation import EntryPoint, ImplementationRevision, Licensing
from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from kernelindex_kit.records.kinds.workload import Scalar, WorkloadCase, WorkloadSpec
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD, Manifest

PYTHON = "text/x-python"
COMPILED = "torch_compile_inductor"


@dataclass(frozen=True, slots=True)
class ImplementationWithFiles:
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
        tensors = dict(spec["tensors"])
        for name, tensor in spec["tensors"].items():
            if tensor["dtype"] == "fp32":
                tensors[name] = tensor | {"dtype": precision}
        name = names.slug(f"{self.workload.metadata['name']}-{precision}", 200)
        return WORKLOAD.build({"name": name}, spec | {"tensors": tensors})

    def baseline(self, interface: str = EAGER) -> ImplementationWithFiles:
        """The problem's own `Model`: EAGER, COMPILED, or `torch_compile_<backend>[_<mode>]`."""
        if interface == EAGER:
            label = "PyTorch eager"
            suffix = "torch"
        else:
            mode = interface.removeprefix("torch_compile").replace("_", " ").strip() or "inductor"
            label = f"torch.compile ({mode})"
            suffix = interface
        name = f"{self.operation.metadata['name']}-{suffix}"
        metadata = _metadata(f"{self.operation.title} · {label}", name, self.url)
        code_file = replace(self.reference, role="source")
        entry: EntryPoint = {"language": "python", "symbol": "Model.forward", "interface": interface}
        licensing: Licensing = {"declared": "MIT", "concluded": "MIT"} if self.url else {}
        spec = self._implementation(entry, code_file, licensing)
        return ImplementationWithFiles(IMPLEMENTATION.build(metadata, spec), (code_file, self.reference))

    def candidate(self, text: str, file_name: str, *, label: str = "") -> ImplementationWithFiles:
        """A `ModelNew`. With no text it is known only by its label, which then keeps it apart from others."""
        label = label or file_name.removesuffix(".py")
        entry: EntryPoint = {"language": language_of(text), "symbol": "ModelNew.forward", "interface": EAGER}
        files: tuple[File, ...]
        if text:
            code_file = File.of("source", file_name[-200:], PYTHON, text)
            spec = self._implementation(entry, code_file, licensing={})
            files = (code_file, self.reference)
        else:
            spec = self._implementation(entry, None, licensing={})
            spec["projectRevision"]["version"] = label[-100:]
            files = (self.reference,)
        metadata = names.titled(f"{self.operation.title} · {label}", f"{self.operation.metadata['name']}-{label}")
        return ImplementationWithFiles(IMPLEMENTATION.build(metadata, spec), files)

    def _implementation(
        self, entry: EntryPoint, code_file: File | None, licensing: Licensing
    ) -> ImplementationRevision:
        spec: ImplementationRevision = {
            "projectRevision": {},
            "operation": {"specDigest": self.operation.digest},
            "callable": entry,
            "support": {"hardwareArchitectures": [], "dtypes": []},
            "licensing": licensing,
        }
        if code_file:
            spec["source"] = {
                "contentDigest": code_file.digest,
                "fileName": code_file.file_name,
                "sizeBytes": code_file.size,
            }
        return spec


def read_problem(
    text: str, file_name: str, *, level: int | None = None, url: str = "", observed: Sequence[Input] = ()
) -> KernelBenchProblem:
    """`observed` is what a runner saw `get_inputs()` return. It is used where reading the code cannot tell."""
    try:
        module = ProblemModule(_parse(text))
        inputs = _inputs_of(module, observed)
    except RecursionError:
        raise RecordError("has an expression that is nested too deeply") from None

    stem = file_name.removesuffix(".py")
    without_number = re.sub(r"^\d+_", "", stem)
    title = re.sub(r"_+", " ", without_number).strip()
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


def _inputs_of(module: ProblemModule, observed: Sequence[Input]) -> list[Input]:
    try:
        return module.inputs()
    except RecordError:
        if not observed:
            raise
        return list(observed)


def language_of(code: str) -> str:
    if not code:
        return "unknown"
    if "load_inline" in code:
        return "cuda"
    if "triton.jit" in code:
        return "triton"
    return "python"


def same_code(one: str, other: str) -> bool:
    """Whether two files of code differ only in layout, comments and docstrings."""
    return one == other or _without_layout(one) == _without_layout(other)


def _without_layout(text: str) -> str:
    try:
        tree = _parse(text)
    except RecordError:
        return text
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


def _parse(text: str) -> ast.Module:
    check_size(len(text), MOST_CODE_BYTES, "a problem's code")
    try:
        return ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, MemoryError) as error:
        cause = f"is not valid Python: {getattr(error, 'msg', error)}"
        raise RecordError(Problem(cause, line=getattr(error, "lineno", None))) from None


def _arguments(inputs: list[Input], constants: dict[str, float]) -> tuple[list[Argument], WorkloadCase]:
    """The operation's inputs, and its one case. The case still lacks the operation's digest."""
    axes: dict[str, int] = {}
    for given in inputs:
        if isinstance(given.value, Tensor):
            axes |= {size.name: int(size) for size in given.value.shape if isinstance(size, NamedSize)}
    tokens = names.tokens({**axes, **constants})
    scalars = {tokens[name]: _scalar(value) for name, value in constants.items() if name not in axes}
    case: WorkloadCase = {
        "operationSpecDigest": "",
        "axes": {tokens[name]: size for name, size in axes.items()},
        "tensors": {},
        "correctness": {"comparator": "not_asserted"},
    }
    arguments: list[Argument] = []
    for position, given in enumerate(inputs, 1):
        name = names.token(given.name)
        value = given.value
        if not given.name or any(name == argument["name"] for argument in arguments):
            name = f"input_{position}"
        if not isinstance(value, Tensor):
            scalars[name] = _scalar(value)
            arguments.append({"name": name, "scalar": {"dtype": scalars[name]["dtype"]}})
        elif not value.shape:
            arguments.append({"name": name, "scalar": {"dtype": value.dtype}})
        else:
            shape: list[int | str] = [
                tokens[size.name] if isinstance(size, NamedSize) else size for size in value.shape
            ]
            arguments.append({"name": name, "tensor": {"shape": shape, "dtype": value.dtype}})
            case["tensors"][name] = {"shape": [int(size) for size in value.shape], "dtype": value.dtype}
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
