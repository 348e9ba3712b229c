import os
import subprocess
import sys

from tests.kit.harness.measuring import EXAMPLES, FIXTURES


def test_the_triton_examples_match_their_problems_without_a_gpu():
    command = [sys.executable, FIXTURES / "interprets_triton.py", EXAMPLES]
    printed = subprocess.check_output(command, env=os.environ | {"TRITON_INTERPRET": "1"}, text=True)
    errors = dict(line.split() for line in printed.splitlines())
    assert list(errors) == ["conv_relu_triton", "rmsnorm_triton", "softmax_triton"]
    assert max(map(float, errors.values())) < 1e-5
