"""Storing what one sync of code finds, as it finds it, and reporting on it."""

from collections import Counter
from dataclasses import dataclass, field, replace

from django.template.defaultfilters import pluralize

from archive.code.missing import held_without_terms
from backplane.refusal import Refusal
from backplane.waiting_writers import yield_to_waiting_writers
from kernelindex_kit.policy.code_terms import provenance_under
from kernelindex_kit.policy.sources import known_source
from kernelindex_kit.records.artifact import File, Provenance
from kernelindex_kit.records.attached import AttachedRole
from kernelindex_kit.records.errors import Problem
from reruns.attaching import attach_file
from runs.models import Artifact, AttachedFile
from runs.publishing.publish import publish

MOST_REFUSALS_SHOWN = 20
_NOUNS = {"source": "source file", "reference": "reference", "solution": "whole solution", "inputs": "input file"}


@dataclass(slots=True)
class Fetched:
    """What became of one sync of code. What it added stays, even if a problem then cut it short."""

    name: str
    # Files, by role.
    added: Counter[str] = field(default_factory=Counter)
    refusals: list[str] = field(default_factory=list)
    still_missing: int = 0
    problems: tuple[Problem, ...] = ()

    def __str__(self) -> str:
        added = [f"{count:,} {_NOUNS[role]}{pluralize(count)}" for role, count in self.added.items() if count]
        summary = f"{self.name}: added {', '.join(added) or 'nothing'}"
        if self.still_missing:
            summary += f"; still lacks {self.still_missing:,} source file{pluralize(self.still_missing)}"
        lines = [summary, *(f"  refused {refusal}" for refusal in self.refusals[:MOST_REFUSALS_SHOWN])]
        if len(self.refusals) > MOST_REFUSALS_SHOWN:
            lines.append(f"  and refused {len(self.refusals) - MOST_REFUSALS_SHOWN:,} more")
        lines += [f"  stopped: {problem}" for problem in self.problems]
        return "\n".join(lines)

    def refuse(self, what: str, cause: object) -> None:
        self.refusals.append(f"{what}: {cause}")

    def keep_sources(self, files: list[File]) -> None:
        if files:
            yield_to_waiting_writers()
            publish(files)
            self.added["source"] += len(files)

    def attach(self, manifest_digest: str, role: AttachedRole, file: File, provenance: Provenance) -> None:
        in_use = AttachedFile.objects.filter(manifest_digest=manifest_digest, role=role, in_use=True)
        if in_use.filter(artifact=file.digest).exists():
            return
        yield_to_waiting_writers()
        try:
            attach_file(manifest_digest=manifest_digest, role=role, file=replace(file, provenance=provenance))
        except Refusal as refusal:
            self.refuse(provenance["url"], refusal)
        else:
            self.added[role] += 1


def give_terms_to_held_files(source: str) -> None:
    terms = known_source(source)
    provenance = provenance_under(terms, terms.url)
    for digest in list(held_without_terms(source).values_list("pk", flat=True)):
        artifact = Artifact.objects.get(pk=digest)
        publish([replace(artifact.as_file("source"), provenance=provenance)])
