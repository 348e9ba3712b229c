"""A run's citation, as text, BibTeX, RIS and CSL-JSON."""

import json
from dataclasses import dataclass
from datetime import date

from django.utils import timezone

from kernelindex_kit.policy.notices import in_full
from kernelindex_kit.policy.statistics import statistic_label
from runs.models import Run

_TEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_"}
    # BibTeX counts braces even when they are escaped.
    | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}", "\\": r"\textbackslash{}", "@": "{@}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}", ">": r"\textgreater{}"}
    | {"|": r"\textbar{}", "µ": r"\textmu{}", "·": r"\textperiodcentered{}"}
)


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
            "author": f"{{{self.author.translate(_TEX)}}}",
            "title": f"{{{self.title.translate(_TEX)}}}",
            "year": self.observed.year,
            "date": self.observed,
            "howpublished": "KernelIndex",
            "url": self.url,
            "urldate": self.accessed,
            "note": f"{self.note.translate(_TEX)} Digest {self.digest}. Accessed {self.accessed}",
        }
        return f"@misc{{{self.key},\n" + "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items()) + "}\n"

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
            "issued": {"date-parts": [self.observed.timetuple()[:3]]},
            "accessed": {"date-parts": [self.accessed.timetuple()[:3]]},
            "URL": self.url,
            "number": self.digest,
            "note": self.note,
        }
        fields = (f'  "{name}": {_to_json(value)}' for name, value in item.items())
        return "[{\n" + ",\n".join(fields) + "\n}]\n"


_to_json = json.JSONEncoder(ensure_ascii=False).encode


def citation_of(run: Run) -> Citation:
    group, observed = run.group, run.observed_at.date()
    statistic = "" if group.statistic == "unspecified" else f" ({statistic_label(group.statistic, run.source_id)})"
    result = (
        f"{group.metric.replace('_', ' ').capitalize()} {run.figure}{statistic}" if group.metric else "No measurement"
    )
    sentences = [
        f"{result}, observed {observed}",
        # An operation has many workloads, whose runs share a title.
        f"Workload: {group.label.replace(' · ', ', ')}",
        f"Evidence: {run.standing.level.label}",
        f"Source: {run.source.terms.attribution or run.source.terms.name}",
    ]
    if run.standing.notices:
        sentences.insert(0, in_full(run.standing.notices))
    return Citation(
        key=f"kernelindex-{run.digest[7:19]}",
        author=_one_line(run.implementation.project.name),
        title=_one_line(f"RETRACTED: {run.title}" if run.retracted_at else run.title),
        note=_one_line(" ".join(f"{sentence.rstrip('.')}." for sentence in sentences)),
        url=run.permalink,
        digest=run.digest,
        observed=observed,
        accessed=timezone.now().date(),
    )


def _one_line(text: str) -> str:
    return " ".join(text.split())
