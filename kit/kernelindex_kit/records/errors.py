"""The one error that bad input raises."""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True, slots=True)
class Problem:
    """It reads as “line 3: run.spec.status: is required”, so a cause is a sentence without its subject."""

    cause: str
    # The field or the column.
    path: str = ""
    line: int | None = None

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        return ": ".join(part for part in (line, self.path, self.cause) if part)


class RecordError(Exception):
    """Input that cannot be published, with every problem that was found in it."""

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__(*problems)
        self.problems = tuple(Problem(given) if isinstance(given, str) else given for given in problems)

    def __str__(self) -> str:
        return "; ".join(map(str, self.problems))

    def at_line(self, line: int | None) -> "RecordError":
        """The same error, with this line on each problem that has none."""
        problems = [replace(problem, line=problem.line or line) for problem in self.problems]
        return RecordError(*problems)

    def under(self, path: str) -> "RecordError":
        """The same error, with this path put before each problem's own."""
        problems = [replace(problem, path=field_path([path, problem.path])) for problem in self.problems]
        return RecordError(*problems)


def field_path(parts: Iterable[str | int]) -> str:
    """Spell a location as `run.spec.measurements[0].value`."""
    path = ""
    for part in parts:
        if isinstance(part, int):
            path += f"[{part}]"
        elif part != "":
            path += f".{part}"
    return path.lstrip(".")
