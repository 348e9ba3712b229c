"""The benchmarks take too long for any test to run them, but a name that has moved shows on import."""

import pkgutil
from importlib import import_module

import benchmarks


def test_every_benchmark_of_the_index_can_be_imported():
    names = {module.name for module in pkgutil.iter_modules(benchmarks.__path__)}
    assert {"deep_pages", "pages", "scale"} <= names
    # The harness's benchmark needs PyTorch.
    for name in sorted(names - {"harness"}):
        import_module(f"benchmarks.{name}")
