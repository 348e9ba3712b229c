"""Printing figures beside their targets, scaled to this machine."""

import statistics
import subprocess
import sys

# A loop whose time says how fast a machine runs Python.
YARDSTICK = """
import time
t = time.process_time()
s = 0
for i in range(10_000_000): s += i
print(time.process_time() - t)
"""
# Its seconds on the machine where the existing site was measured.
EXISTING_SITE_YARDSTICK = 0.50


class Report:
    """Prints Markdown tables as the figures come in, and remembers the targets that were missed."""

    def __init__(self) -> None:
        seconds = statistics.median(_run_yardstick() for _ in range(5))
        self.scale = seconds / EXISTING_SITE_YARDSTICK
        self.missed: list[str] = []
        self.title = ""
        print(
            f"Yardstick: {seconds:.3f} s, so the existing site's times and our targets are scaled by {self.scale:.2f}."
        )

    def section(self, title: str) -> None:
        self.title = title
        print(f"\n## {title}\n")
        print("| | measured | existing site | target | |")
        print("|---|--:|--:|--:|---|")

    def row(
        self,
        name: str,
        value: float,
        unit: str = "",
        *,
        target: float | None = None,
        existing_site: float | None = None,
        scaled: bool = False,
    ) -> None:
        """A rate must reach its target, and anything else stay within it.

        With `scaled`, the target and the existing site's figure are first converted to this machine's speed.
        """
        is_rate = unit.endswith("/s")
        if scaled:
            target = self._on_this_machine(target, is_rate=is_rate)
            existing_site = self._on_this_machine(existing_site, is_rate=is_rate)

        outcome = ""
        if target is not None:
            is_met = value >= target if is_rate else value <= target
            outcome = "met" if is_met else "MISSED"
            if not is_met:
                self.missed.append(f"{self.title}: {name}")

        cells = [name, _cell(value, unit), _cell(existing_site, unit), _cell(target, unit), outcome]
        print(f"| {' | '.join(cells)} |", flush=True)

    def _on_this_machine(self, figure: float | None, *, is_rate: bool) -> float | None:
        if figure is None:
            return None
        return figure / self.scale if is_rate else figure * self.scale


def _run_yardstick() -> float:
    return float(subprocess.check_output([sys.executable, "-c", YARDSTICK]))


def _cell(figure: float | None, unit: str) -> str:
    """Three significant digits, with no exponent."""
    if figure is None:
        return ""
    rounded = float(f"{figure:.3g}")
    return f"{rounded:,.10g} {unit}".strip()
