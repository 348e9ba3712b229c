"""Writing the files that a command reads back when it resumes."""

from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """A command that is cut off leaves the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
