"""`make bench EXPORT=FILE`: the speed of the real server on a catalog export, against the targets."""

import argparse
import sys
from functools import partial
from pathlib import Path

from benchmarks import drill, endurance, pages, scale
from benchmarks.report import Report

# The parts that need nothing but the export.
PARTS = {
    "sqlite": pages.on_sqlite,
    "postgresql": pages.on_postgresql,
    "scale": scale.measure,
    "drill": drill.run,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks", description=__doc__)
    parser.add_argument("export", type=Path, help="a catalog export, .jsonl.zst")
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "endurance"], help="default: all that have their input")
    parser.add_argument("--kernelbench", type=Path, help="a KernelBench checkout with its history, for endurance")
    parser.add_argument("--minutes", type=float, default=20, help="how long endurance lasts (default: 20)")
    arguments = parser.parse_args()
    if arguments.parts and "endurance" in arguments.parts and not arguments.kernelbench:
        parser.error("endurance needs --kernelbench")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    parts = dict(PARTS)
    if arguments.kernelbench:
        kernelbench = arguments.kernelbench.resolve()
        parts["endurance"] = partial(endurance.run, kernelbench=kernelbench, minutes=arguments.minutes)

    report = Report()
    for name in arguments.parts or parts:
        parts[name](arguments.export.resolve(), report)

    if report.missed:
        print(f"\nMissed: {'; '.join(report.missed)}")
        return 1
    print("\nEvery target is met.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
