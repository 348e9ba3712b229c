import json
import subprocess
import sys

import pytest

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.compiling import CompileError, load_compiled
from kernelindex_kit.harness.sandbox import child_variables, sandbox_command
from kernelindex_kit.harness.subjects import definition_subject
from tests.data_set import WITH_TVM_FFI, DataSet, solution_of
from tests.kit.harness.measuring import EXAMPLES, FIXTURES, ending, measured, on_gpu

# PyTorch's own headers take most of a minute to compile, so this extension makes do with Python's.
EXTENSION = {
    "src/main.cpp": """
#include <Python.h>
#include "gather.h"
#define JOIN(a, b) a##b
#define INIT(name) JOIN(PyInit_, name)

static float* address(PyObject* arguments, int place) {
    PyObject* number = PyObject_CallMethod(PyTuple_GetItem(arguments, place), "data_ptr", nullptr);
    void* pointer = PyLong_AsVoidPtr(number);
    Py_DECREF(number);
    return static_cast<float*>(pointer);
}

static PyObject* run(PyObject*, PyObject* arguments) {
    gather(address(arguments, 0), reinterpret_cast<int*>(address(arguments, 1)), address(arguments, 2));
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"run", run, METH_VARARGS, nullptr}, {}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "solution", nullptr, -1, methods};
PyMODINIT_FUNC INIT(TORCH_EXTENSION_NAME)() { return PyModule_Create(&module); }
""",
    "gather.h": "void gather(const float* table, const int* rows, float* out);\n",
    "gather.cc": """
#include "gather.h"
void gather(const float* table, const int* rows, float* out) {
    for (int place = 0; place < 4 * 256; place++) out[place] = table[rows[place / 256] * 256 + place % 256] * FACTOR;
}
""",
}
IN_CUDA = {
    "binding.cc": """
#include <tvm/ffi/c_api.h>
void launch(const float* table, const int* rows, float* out, int count);

// What TVM_FFI_DLL_EXPORT_TYPED_FUNC comes to, without the headers that take seconds to compile.
extern "C" TVM_FFI_DLL_EXPORT int __tvm_ffi_run(void*, const TVMFFIAny* arguments, int, TVMFFIAny*) {
    auto tensor = [&](int place) {
        const TVMFFIAny& given = arguments[place];
        bool is_plain = given.type_index == kTVMFFIDLTensorPtr;
        return is_plain ? static_cast<DLTensor*>(given.v_ptr) : TVMFFITensorGetDLTensorPtr(given.v_obj);
    };
    launch((float*)tensor(0)->data, (int*)tensor(1)->data, (float*)tensor(2)->data, tensor(1)->shape[0]);
    return 0;
}
""",
    "kernel.cu": """
__global__ void gather(const float* table, const int* rows, float* out) {
    out[blockIdx.x * 256 + threadIdx.x] = table[rows[blockIdx.x] * 256 + threadIdx.x] * 2;
}

void launch(const float* table, const int* rows, float* out, int count) {
    gather<<<count, 256>>>(table, rows, out);
}
""",
}


def subject_of(folder, files, **spec):
    data_set = DataSet(folder, solution_of(files, **spec))
    return definition_subject(data_set.definition, data_set.solution, data_set.workloads)


def build(tmp_path, code, name="main.cpp", language="cpp"):
    folder = tmp_path / "source"
    folder.mkdir()
    (folder / name).write_text(code)
    return load_compiled(folder, {name: code}, {"language": language}, "run")


def test_an_extension_of_several_files_is_built_with_its_own_flags(tmp_path):
    options = {"cflags": ["-DFACTOR=2", "-std=c++17"]}
    subject = subject_of(tmp_path, EXTENSION, language="cpp", binding="torch", compile_options=options)
    measurement = measured(subject, samples=2)
    assert ending(measurement) == ("passed", "passed"), (measurement["check"], measurement["log"])


def test_a_compile_error_is_the_kernels_and_gives_the_compilers_words(tmp_path):
    measurement = measured(subject_of(tmp_path, {"main.cpp": "int run() { return missing; }"}, language="cpp"))
    assert ending(measurement) == ("compile_error", "unproven")
    assert "CompileError: main.cpp:1:20: error:" in measurement["check"]["reason"]
    assert "return missing;" in measurement["log"]


def test_a_header_of_its_own_that_is_missing_is_a_compile_error(tmp_path):
    with pytest.raises(CompileError, match=r"kernel\.h: No such file"):
        build(tmp_path, '#include "kernel.h"\n')


def test_a_library_that_the_machine_lacks_is_its_trouble(tmp_path, monkeypatch):
    monkeypatch.setenv("CUTLASS_DIR", str(tmp_path))
    with pytest.raises(RunnerTrouble, match=r"cutlass/cutlass\.h"):
        build(tmp_path, "#include <cutlass/cutlass.h>\n")


def test_a_missing_compiler_is_the_machines_trouble(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(RunnerTrouble, match=r"needs a C\+\+ compiler, and no-such-compiler was not found"):
        build(tmp_path, "")


def test_a_missing_tvm_ffi_is_the_machines_trouble(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tvm_ffi.cpp", None)
    with pytest.raises(RunnerTrouble, match="needs the package apache-tvm-ffi"):
        build(tmp_path, WITH_TVM_FFI["main.cpp"])


def test_cuda_on_a_cpu_is_refused_before_anything_is_compiled(tmp_path):
    with pytest.raises(RunnerTrouble, match="needs a GPU"):
        measured(subject_of(tmp_path, IN_CUDA, language="cuda"))


def test_the_triton_examples_and_a_cuda_solution_compile_for_sm_90_inside_the_sandbox():
    examples = {path.name: path.read_text() for path in sorted(EXAMPLES.glob("*_triton.py"))}
    given = json.dumps({"triton": examples, "cuda": solution_of(IN_CUDA, language="cuda")})
    script = (FIXTURES / "compiles_for_sm90.py").read_text()
    command = [*sandbox_command(hidden=(), gpu=False), sys.executable, "-c", script]
    done = subprocess.run(command, input=given, env=child_variables("/tmp"), capture_output=True, text=True)
    assert done.stdout.splitlines() == [f"{name} True" for name in [*examples, "quick"]], done.stderr


@on_gpu
def test_a_cuda_solution_passes(tmp_path, machine):
    measurement = measured(subject_of(tmp_path, IN_CUDA, language="cuda"), machine=machine)
    assert ending(measurement) == ("passed", "passed"), (measurement["check"], measurement["log"])
