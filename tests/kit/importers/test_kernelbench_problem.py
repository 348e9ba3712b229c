import pytest

from kernelindex_kit.importers.kernelbench_inputs import Input, Tensor
from kernelindex_kit.importers.kernelbench_problem import COMPILED, read_problem, same_code
from kernelindex_kit.records.errors import RecordError


def problem(body, constants="B, N = 4, 2**3", init="", **keywords):
    text = f"import torch\n{constants}\ndef get_inputs():\n    {body}\ndef get_init_inputs():\n    return [{init}]\n"
    return read_problem(text, "7_Gemm_ReLU.py", **keywords)


@pytest.mark.parametrize(
    ("body", "shape", "dtype"),
    [
        ("return [torch.rand(B, N * 2)]", [4, 16], "fp32"),
        ("size = (N,); return [torch.randn(B, *size, device='cuda', dtype=torch.half)]", [4, 8], "fp16"),
        ("return [torch.randint(0, unknown, (B,))]", [4], "int64"),
        ("return [torch.randint(0, 2, size=(B,)).float() * 2 - 1]", [4], "fp32"),
        ("return [torch.randint(0, 9, (B,)) / 2]", [4], "fp32"),
        ("x = torch.rand(B, N); return [torch.randint(0, 2, x.shape).bool()]", [4, 8], "bool"),
        ("return [torch.rand(B, N) > 0.5]", [4, 8], "bool"),
        ("return [torch.triu(torch.rand(B, N)).T.to('cuda', torch.bfloat16)]", [8, 4], "bf16"),
        ("return [(torch.rand(B, 1) * torch.rand(N) * torch.rand(())).softmax(dim=-1)]", [4, 8], "fp32"),
        ("B = 5; B += 1; return [torch.zeros(B)]", [6], "fp32"),
    ],
)
def test_inputs_have_the_shape_and_dtype_that_torch_would_give(body, shape, dtype):
    assert list(problem(body).workload.spec["tensors"].values()) == [{"shape": shape, "dtype": dtype}]


@pytest.mark.parametrize(
    "body",
    [
        "return [torch.rand(B, N).view(-1)]",
        "x = torch.rand(B); x.unsqueeze_(0); return [x]",
        "xs = [torch.rand(B)]; xs.append(torch.rand(N)); return xs",
        "if flag: return [torch.rand(N)]\n    return [torch.rand(B)]",
        "for _ in range(2): B = 9\n    return [torch.rand(B)]",
        "return [torch.rand(9**9**9**9)]",
        "return [torch.rand(B, **options)]",
    ],
)
def test_inputs_that_reading_cannot_tell_are_refused_rather_than_guessed(body):
    with pytest.raises(RecordError, match="cannot be read without running it"):
        problem(body)


def test_a_runner_can_supply_the_inputs_that_it_saw():
    read = problem("return make()", observed=[Input("", Tensor((3,), "fp16"))])
    assert read.workload.spec["tensors"] == {"input_1": {"shape": [3], "dtype": "fp16"}}


def test_named_constants_are_axes_and_other_init_constants_are_scalars():
    read = problem(
        "A = torch.rand(N, n, 3); s = 1.5; return [A, s]",
        "N, n, two, eps, on = 8, 2, 2.0, 0.1, True",
        "N, two, eps, on",
    )
    assert read.operation.spec["family"] == "gemm"
    assert read.operation.spec["inputs"] == [
        {"name": "a", "tensor": {"shape": ["n", "n_2", 3], "dtype": "fp32"}},
        {"name": "s", "scalar": {"dtype": "fp32"}},
    ]
    assert read.workload.spec["axes"] == {"n": 8, "n_2": 2}
    scalars = {name: (scalar["dtype"], scalar["value"]) for name, scalar in read.workload.spec["scalars"].items()}
    assert scalars == {"two": ("int32", 2), "eps": ("fp32", 0.1), "s": ("fp32", 1.5)}


def test_a_source_is_never_executed(tmp_path):
    problem("return [torch.rand(2)]", f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not list(tmp_path.iterdir())


def test_a_file_of_ones_own_claims_no_licence_and_each_mode_is_another_implementation():
    read = problem("return [torch.rand(2)]")
    codes = [read.baseline(), read.baseline(COMPILED), read.candidate("class ModelNew: ...", "new.py")]
    assert len({code.implementation.digest for code in codes}) == 3
    assert [code.implementation.spec["licensing"] for code in codes] == [{}] * 3
    assert codes[2].implementation.spec["callable"]["symbol"] == "ModelNew.forward"


def test_docstrings_and_comments_are_not_code():
    assert same_code('def f():\n    """Old."""\n    return 1', "def f():  # new\n    return 1")
    assert not same_code("x = 1", "x = 2")
