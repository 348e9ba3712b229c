"""What a new index starts with: four KernelBench problems (MIT), each timed eager and under torch.compile."""

import json
from dataclasses import replace
from pathlib import Path

from kernelindex_kit.policy.sources import EXAMPLES
from kernelindex_kit.records.bundle import Bundle, History, parse_bundle


def starter_bundles() -> list[Bundle]:
    """One that names no source is a measurement of our own examples."""
    paths = sorted(Path(__file__).parent.glob("*.bundle.json"))
    bundles = [parse_bundle(json.loads(path.read_bytes())) for path in paths]
    return [b if "sourceNative" in b.run.spec else replace(b, history=History(source=EXAMPLES)) for b in bundles]
