"""Building a C++ or CUDA solution as its own tool would, in the candidate's process and so inside its sandbox."""

import ctypes
import importlib
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch.utils import cpp_extension
from torch.utils.dlpack import from_dlpack

from kernelindex_kit.harness.findings import COMPILERS_LACK
from kernelindex_kit.harness.task import RunnerTrouble

_NAME = "kernelindex_solution"
_SOURCE_SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")
# What SOL-ExecBench fills in where a solution has `compile_options` but leaves these out.
_DEFAULT_CUDA_FLAGS = ("-O3", "--use_fast_math")
# Solutions name the standard of the PyTorch that they were written for, and a newer one's headers need a later one.
_OLD_STANDARD = re.compile(r"--?std=(c|gnu)\+\+17")
_LIBRARIES_BY_HEADER = {
    "cuda.h": "cuda",
    "cublas_v2.h": "cublas",
    "cublasLt.h": "cublasLt",
    "cudnn.h": "cudnn",
}
_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"](.+?)[>"]', re.MULTILINE)
# From Hopper on, a card's own instructions need its architecture with an "a", which runs all other code too.
_FIRST_WITH_OWN_INSTRUCTIONS = 9
_DIAGNOSTIC = re.compile(r"\b(error|fatal)\s*:|undefined (reference|symbol)")
_MOST_DIAGNOSTICS = 3


class CompileError(Exception):
    """The solution's own fault. Its message is the compiler's first complaints, and the log has the rest."""


def load_compiled(folder: Path, files: Mapping[str, str], spec: Mapping[str, Any], symbol: str) -> SimpleNamespace:
    """`files` have been written to `folder`, and `spec` is the solution's own. Gives a holder of the function."""
    build = _Build(folder, files, spec)
    build.require_tools()
    with _blaming_the_compiler(folder):
        module = build.with_tvm_ffi() if build.uses_tvm_ffi else build.with_torch()
    if not hasattr(module, symbol):
        raise CompileError(f"It exports no function called {symbol}.")
    function = getattr(module, symbol)
    return SimpleNamespace(module=module, **{symbol: _returning_torch(function) if build.uses_tvm_ffi else function})


class _Build:
    def __init__(self, folder: Path, files: Mapping[str, str], spec: Mapping[str, Any]) -> None:
        self._folder = folder
        self._spec = spec
        self._text = "\n".join(files.values())
        self._sources = [str(folder / path) for path in files if path.endswith(_SOURCE_SUFFIXES)]
        self._has_cuda_files = any(path.endswith(".cu") for path in files)
        languages = spec.get("languages") or [spec.get("language")]
        self._uses_cuda = self._has_cuda_files or languages != ["cpp"]

    @property
    def uses_tvm_ffi(self) -> bool:
        """The default binding differs between the tools and between their versions, so the code itself decides."""
        binding = self._spec.get("binding")
        return binding != "torch" if binding else "TVM_FFI_" in self._text

    def require_tools(self) -> None:
        tools = {"a C++ compiler": os.environ.get("CXX", "c++").split()[0], "ninja": "ninja"}
        if self._uses_cuda:
            tools["CUDA's nvcc"] = f"{cpp_extension.CUDA_HOME or '$CUDA_HOME'}/bin/nvcc"
        for name, program in tools.items():
            if not shutil.which(program):
                raise RunnerTrouble(f"It needs {name}, and {program} was not found.")
        if self.uses_tvm_ffi:
            try:
                importlib.import_module("tvm_ffi.cpp")
            except ImportError as error:
                raise RunnerTrouble(f"It needs the package apache-tvm-ffi: {error}") from error

    def with_torch(self) -> Any:
        if self._has_cuda_files:
            os.environ["TORCH_CUDA_ARCH_LIST"] = _architectures()
        return cpp_extension.load(_NAME, self._sources, with_cuda=self._uses_cuda, **self._options())

    def with_tvm_ffi(self) -> Any:
        # Only these solutions need the package.
        import tvm_ffi.cpp

        options = self._options()
        if self._uses_cuda:
            os.environ["CUDA_HOME"] = str(cpp_extension.CUDA_HOME)
            os.environ["TVM_FFI_CUDA_ARCH_LIST"] = _architectures()
            options["extra_include_paths"].append(f"{cpp_extension.CUDA_HOME}/include")
            options["backend"] = "cuda"
        library = tvm_ffi.cpp.build(_NAME, sources=self._sources, **options)
        # Otherwise a symbol that nothing defines would end the process at the first call.
        ctypes.CDLL(library, mode=os.RTLD_NOW)
        return tvm_ffi.load_module(library)

    def _options(self) -> dict[str, Any]:
        """Under the names that both builders give them."""
        stated = self._spec.get("compile_options") or {}
        cuda_flags = stated.get("cuda_cflags", _DEFAULT_CUDA_FLAGS if stated else ())
        cutlass = os.environ.get("CUTLASS_DIR", "/usr/local/cutlass")
        output = self._folder.with_name("build")
        output.mkdir()
        return {
            "extra_cflags": [flag for flag in stated.get("cflags", ()) if not _OLD_STANDARD.fullmatch(flag)],
            "extra_cuda_cflags": [flag for flag in cuda_flags if not _OLD_STANDARD.fullmatch(flag)],
            "extra_ldflags": [*self._libraries(), *stated.get("ld_flags", ())],
            "extra_include_paths": [str(self._folder), f"{cutlass}/include", f"{cutlass}/tools/util/include"],
            "build_directory": str(output),
        }

    def _libraries(self) -> list[str]:
        """Those that it depends on or whose header it includes. Linking the others would only ask more of a machine."""
        if not self._uses_cuda:
            return []
        headers = set(_INCLUDE.findall(self._text))
        dependencies = self._spec.get("dependencies") or ()
        flags = [f"-L{cpp_extension.CUDA_HOME}/lib64/stubs", f"-Wl,-rpath,{cpp_extension.CUDA_HOME}/lib64"]
        for header, library in _LIBRARIES_BY_HEADER.items():
            is_wanted = header in headers or (library != "cuda" and library in dependencies)
            # CUTLASS calls the driver from its own headers.
            if is_wanted or (library == "cuda" and any(name.startswith(("cutlass/", "cute/")) for name in headers)):
                flags.append(f"-l{library}")
        return flags


def _architectures() -> str:
    """The card's own, unless the runner's operator has listed some."""
    if listed := os.environ.get("TORCH_CUDA_ARCH_LIST"):
        return listed.replace(";", " ").replace("+PTX", "")
    major, minor = torch.cuda.get_device_capability()
    return f"{major}.{minor}a" if major >= _FIRST_WITH_OWN_INSTRUCTIONS else f"{major}.{minor}"


@contextmanager
def _blaming_the_compiler(folder: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError, ImportError) as error:
        printed = str(error).replace(f"{folder}/", "")
        if lack := COMPILERS_LACK.search(printed):
            raise RunnerTrouble(f"Its compilers lack something: {lack[0]}") from error
        diagnostics = [line.strip() for line in printed.splitlines() if _DIAGNOSTIC.search(line)]
        raise CompileError("\n".join(diagnostics[:_MOST_DIAGNOSTICS]) or printed) from error


def _returning_torch(function: Callable[..., Any]) -> Callable[..., Any]:
    """tvm-ffi takes PyTorch's tensors as they are, but may return tensors and arrays of its own."""
    import tvm_ffi

    def converted(result: Any) -> Any:
        if isinstance(result, tvm_ffi.Array):
            return [converted(part) for part in result]
        return from_dlpack(result) if isinstance(result, tvm_ffi.Tensor) else result

    return lambda *arguments: converted(function(*arguments))
