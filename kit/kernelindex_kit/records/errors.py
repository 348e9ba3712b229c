"""The one error that bad input raises."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Problem:
    cause: str
    path: str = ""
    line: int | None = None

    def __str__(self) -> str:
        where = [f"line {self.line}" if self.line else "", self.path]
        return ": ".join(part for part in [*where, self.cause] if part)


class RecordError(Exception):
    """Input that cannot be published, with every problem that was found in it."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = tuple(Problem(p) if isinstance(p, str) else p for p in problems)

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))

    def at_line(self, line: int | None) -> "RecordError":
        return RecordError(*(replace(problem, line=problem.line or line) for problem in self.problems))


def field_path(parts: Iterable[str | int]) -> str:
    """Spell a location as `run.spec.measurements[0].value`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts if part != "").lstrip(".")
