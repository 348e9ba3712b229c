"""The menus in which a submitter sees how each column of a table was read, and can correct that."""

from dataclasses import dataclass, field

from kernelindex_kit.importers.columns import ColumnRole
from submissions.models import Submission

# A form can post only so many fields.
MOST_COLUMNS_SHOWN = 200
_ROLES = {
    ColumnRole.X: "An x value",
    ColumnRole.NAME: "Implementations' names",
    ColumnRole.IGNORE: "Ignore it",
    ColumnRole.RESULT: "A result",
}
_UNITS = ("ns", "µs", "ms", "s", "MB", "MiB", "GB", "GiB", "GB/s", "TB/s", "GFLOP/s", "TFLOP/s", "tokens/s")


@dataclass
class ColumnChoice:
    """All the columns of one title, in whichever files."""

    title: str
    answer: str
    readings: list[str] = field(default_factory=list)
    is_unclear: bool = False

    @property
    def options(self) -> dict[str, str]:
        options = {str(role): label for role, label in _ROLES.items()}
        for unit in _UNITS:
            options[unit] = f"A result in {unit}"
        # An answer may be a unit that the menu lacks.
        if self.answer and self.answer not in options:
            options[self.answer] = f"A result in {self.answer}"
        return options


def column_choices(submission: Submission) -> list[ColumnChoice]:
    """Until there is a preview again, the answers that were given are all that is known."""
    if not submission.preview:
        return [ColumnChoice(title, answer) for title, answer in submission.columns.items()]
    choices: dict[str, ColumnChoice] = {}
    for column in submission.preview.get("columns", []):
        title = column["title"]
        choice = choices.setdefault(title, ColumnChoice(title, submission.columns.get(title, "")))
        if column["role"] == ColumnRole.UNCLEAR:
            choice.is_unclear = True
        if column["reading"] not in choice.readings:
            choice.readings.append(column["reading"])
    listed = list(choices.values())
    if len(listed) > MOST_COLUMNS_SHOWN:
        # Keep those that need an answer, or have one.
        listed.sort(key=lambda choice: not (choice.is_unclear or choice.answer))
    return listed[:MOST_COLUMNS_SHOWN]
