"""Writing the files that a command reads back when it resumes."""

from pathlib import Path


def write_whole(path: Path, text: str, *, private: bool = False) -> None:
    """A command that is cut off leaves the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.part")
    if private:
        draft.touch()
        draft.chmod(0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
