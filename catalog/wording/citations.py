"""A run's citation, as text, BibTeX, RIS and CSL-JSON."""

import json
from dataclasses import dataclass
from datetime import date

from django.utils import timezone

from catalog.reads.directories import short_digest
from kernelindex_kit.policy.notices import in_full
from kernelindex_kit.policy.statistics import statistic_label
from runs.models import Run

_TEX_ESCAPES = str.maketrans(
    {
        "&": r"\&",
        "%": r"\%",
        "$": r"\$",
        "#": r"\#",
        "_": r"\_",
        # BibTeX counts braces even when they are escaped.
        "{": r"\textbraceleft{}",
        "}": r"\textbraceright{}",
        "\\": r"\textbackslash{}",
        "@": "{@}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "µ": r"\textmu{}",
        "·": r"\textperiodcentered{}",
    }
)
_to_json = json.JSONEncoder(ensure_ascii=False).encode


@dataclass(frozen=True, slots=True)
class Citation:
    """Every text in it is one line, so no field can start another."""

    key: str
    author: str
    title: str
    note: str
    url: str
    digest: str
    observed: date
    accessed: date

    @property
    def observed_slashed(self) -> str:
        return f"{self.observed:%Y/%m/%d}"

    @property
    def text(self) -> str:
        where = f"KernelIndex, {self.url}, {self.digest}"
        return f"{self.author.rstrip('.')}. {self.title}. {self.note} {where}. Accessed {self.accessed}."

    @property
    def bibtex(self) -> str:
        fields = {
            # A second pair of braces keeps BibTeX from splitting a name, or changing a title's capitals.
            "author": "{" + self.author.translate(_TEX_ESCAPES) + "}",
            "title": "{" + self.title.translate(_TEX_ESCAPES) + "}",
            "year": self.observed.year,
            "date": self.observed,
            "howpublished": "KernelIndex",
            "url": self.url,
            "urldate": self.accessed,
            "note": f"{self.note.translate(_TEX_ESCAPES)} Digest {self.digest}. Accessed {self.accessed}",
        }
        lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items()]
        return "@misc{" + self.key + ",\n" + "".join(lines) + "}\n"

    @property
    def ris(self) -> str:
        fields = {
            "TY": "DATA",
            "AU": self.author,
            "TI": self.title,
            "PY": self.observed.year,
            "DA": self.observed_slashed,
            "PB": "KernelIndex",
            "AN": self.digest,
            "UR": self.url,
            "Y2": f"{self.accessed:%Y/%m/%d}",
            "N1": self.note,
            "ER": "",
        }
        return "".join(f"{tag}  - {value}\r\n" for tag, value in fields.items())

    @property
    def csl(self) -> str:
        item = {
            "id": self.key,
            "type": "dataset",
            "author": [{"literal": self.author}],
            "title": self.title,
            "publisher": "KernelIndex",
            "issued": {"date-parts": [[self.observed.year, self.observed.month, self.observed.day]]},
            "accessed": {"date-parts": [[self.accessed.year, self.accessed.month, self.accessed.day]]},
            "URL": self.url,
            "number": self.digest,
            "note": self.note,
        }
        # One field to a line. An indenting encoder would give each part of a date a line of its own.
        lines = [f'  "{name}": {_to_json(value)}' for name, value in item.items()]
        return "[{\n" + ",\n".join(lines) + "\n}]\n"


def citation_of(run: Run) -> Citation:
    title = f"RETRACTED: {run.title}" if run.retracted_at else run.title
    return Citation(
        key=f"kernelindex-{short_digest(run.digest)}",
        author=_single_spaced(run.implementation.project.name),
        title=_single_spaced(title),
        note=_single_spaced(_note(run)),
        url=run.permalink,
        digest=run.digest,
        observed=run.observed_at.date(),
        accessed=timezone.now().date(),
    )


def _note(run: Run) -> str:
    """What someone who has only the citation must know about the run, starting with its notices."""
    terms = run.source.terms
    sentences = [
        f"{_result(run)}, observed {run.observed_at.date()}",
        # An operation has many workloads, whose runs share a title.
        f"Workload: {run.group.label.replace(' · ', ', ')}",
        f"Evidence: {run.standing.level.label}",
        f"Source: {terms.attribution or terms.name}",
    ]
    if run.standing.notices:
        sentences.insert(0, in_full(run.standing.notices))
    return " ".join(f"{sentence.rstrip('.')}." for sentence in sentences)


def _result(run: Run) -> str:
    group = run.group
    if not group.metric:
        return "No measurement"
    metric = group.metric.replace("_", " ").capitalize()
    if group.statistic == "unspecified":
        return f"{metric} {run.figure}"
    return f"{metric} {run.figure} ({statistic_label(group.statistic, run.source_id)})"


def _single_spaced(text: str) -> str:
    return " ".join(text.split())
