"""The check's folder: what has been done so far, the report, and the archive that holds it all."""

import json
import tarfile
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from time import monotonic

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.host_check.ending import State
from kernelindex_kit.policy.markdown import markdown_text
from kernelindex_kit.records.files import write_whole

ARCHIVE = "check.tar.gz"
# A check that is killed outright loses no more than this from its archive.
_ARCHIVE_EVERY_SECONDS = 15


@dataclass(frozen=True, slots=True)
class Entry:
    state: State
    detail: str
    seconds: float
    # It was taken after the sandbox had been found not to work.
    unconfined: bool = False


class Logbook:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.results = folder / "results"
        self.results.mkdir(parents=True, exist_ok=True)
        self._steps_file = folder / "steps.json"
        self._report_file = folder / "report.md"
        self._archived_at = monotonic()
        # The device and its software, by name.
        self.machine: dict[str, str] = {}
        self.entries: dict[str, Entry] = {}
        self.planned: list[str] = []
        if self._steps_file.exists():
            self._resume()

    def is_done(self, name: str) -> bool:
        """A step that failed is tried again, since its cause may have been mended."""
        return name in self.entries and self.entries[name].state != "failed"

    def add(self, name: str, entry: Entry) -> None:
        self.entries[name] = entry
        entries = {name: asdict(entry) for name, entry in self.entries.items()}
        write_whole(self._steps_file, json.dumps({"machine": self.machine, "entries": entries}, indent=2))
        if monotonic() - self._archived_at > _ARCHIVE_EVERY_SECONDS:
            self.write_archive()

    def forget_unconfined(self) -> None:
        """For when the sandbox has been mended. What worked without it may not work inside it."""
        self.entries = {name: entry for name, entry in self.entries.items() if not entry.unconfined}

    def forget_proofs(self) -> None:
        """For when the driver or PyTorch has changed. A job's signed result names the software that it ran on."""
        self.entries = {name: entry for name, entry in self.entries.items() if entry.state == "measured"}

    def totals(self) -> str:
        counts: Counter[str] = Counter(entry.state for entry in self.entries.values())
        counts["not reached"] = len(self.not_reached())
        return ", ".join(f"{count} {state}" for state, count in counts.items() if count)

    def not_reached(self) -> list[str]:
        return [name for name in self.planned if name not in self.entries]

    def write_archive(self) -> None:
        self._report_file.write_text(self._report())
        draft = self.folder / f"{ARCHIVE}.part"
        with tarfile.open(draft, "w:gz") as archive:
            for path in (self._report_file, self._steps_file, self.results):
                if path.exists():
                    archive.add(path, arcname=path.name)
        draft.replace(self.folder / ARCHIVE)
        self._archived_at = monotonic()

    def _resume(self) -> None:
        try:
            saved = json.loads(self._steps_file.read_text())
            self.machine = saved["machine"]
            self.entries = {name: Entry(**entry) for name, entry in saved["entries"].items()}
        except (ValueError, KeyError, TypeError):
            raise RunnerTrouble(f"{self._steps_file} was not written by this command. Choose another --out.") from None

    def _report(self) -> str:
        lines = ["# Host check", "", f"Steps: {self.totals()}.", ""]
        lines += [f"- {name}: {value}" for name, value in self.machine.items()]
        lines += ["", "| step | state | seconds | what happened |", "|---|---|--:|---|"]
        failures_first = sorted(self.entries.items(), key=lambda item: item[1].state != "failed")
        for name, entry in failures_first:
            lines.append(_row(name, entry.state, f"{entry.seconds:.1f}", entry.detail))
        for name in self.not_reached():
            lines.append(_row(name, "not reached", "", ""))
        return "\n".join(lines) + "\n"


def _row(*cells: str) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"
