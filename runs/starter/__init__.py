"""What a new index starts with: four KernelBench problems (MIT), each timed eager and under torch.compile."""

import json
from dataclasses import replace
from pathlib import Path

from kernelindex_kit.policy.sources import EXAMPLES
from kernelindex_kit.records.bundle import Bundle, History, parse_bundle


def starter_bundles() -> list[Bundle]:
    bundles = []
    for path in sorted(Path(__file__).parent.glob("*.bundle.json")):
        bundle = parse_bundle(json.loads(path.read_bytes()))
        # One that names no source is a measurement of our own examples.
        if "sourceNative" not in bundle.run.spec:
            bundle = replace(bundle, history=History(source=EXAMPLES))
        bundles.append(bundle)
    return bundles
