"""How many runs there are by evidence level: in all, for each GPU and for each source."""

from dataclasses import dataclass, field

from django.http import Http404

from backplane.prepared import prepared
from catalog.reads.tables import Camel
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.sources import RERUNS, known_source
from runs.models import Tally

_tallies = prepared(
    lambda: Tally.objects.filter(runs__gt=0).values_list(
        "source",
        "gpu",
        "gpu__name",
        "gpu__vendor",
        "gpu__architecture",
        "evidence",
        "runs",
        "source__stated_name",
        "source__stated_url",
        "source__stated_license",
        "source__stated_attribution",
    )
)


@dataclass(slots=True)
class Totals(Camel):
    """Runs by level. The reruns' own measurements are counted apart, or each verification would count twice."""

    runs: int = 0
    reported: int = 0
    reproducible: int = 0
    verified: int = 0
    replicated: int = 0
    rerun_measurements: int = 0

    def add(self, source: str, evidence: int, runs: int) -> None:
        for name in ["rerun_measurements"] if source == RERUNS else ["runs", Level(evidence).slug]:
            setattr(self, name, getattr(self, name) + runs)

    @property
    def levels(self) -> list[tuple[Level, int]]:
        return [(level, getattr(self, level.slug)) for level in Level]


@dataclass(slots=True)
class GpuLine(Camel):
    slug: str
    name: str
    vendor: str
    architecture: str
    totals: Totals = field(default_factory=Totals)


@dataclass(slots=True)
class SourceLine(Camel):
    slug: str
    name: str
    url: str
    license: str
    attribution: str
    totals: Totals = field(default_factory=Totals)


@dataclass(frozen=True, slots=True)
class Census:
    """GPUs and sources are in order of their runs, most first."""

    totals: Totals
    gpus: list[GpuLine]
    sources: list[SourceLine]


def census(*, gpu: str | None = None, source: str | None = None) -> Census:
    """Of the whole index, or of one GPU or source, which must have runs."""
    totals = Totals()
    gpus: dict[str, GpuLine] = {}
    sources: dict[str, SourceLine] = {}
    for source_slug, gpu_slug, name, vendor, architecture, evidence, runs, *stated in _tallies():
        if gpu in (None, gpu_slug) and source in (None, source_slug):
            terms = known_source(source_slug, *stated)
            origin = SourceLine(source_slug, terms.name, terms.url, terms.license, terms.attribution)
            card = GpuLine(gpu_slug, name, vendor, architecture)
            lines = gpus.setdefault(gpu_slug, card), sources.setdefault(source_slug, origin)
            for counted in (totals, *(line.totals for line in lines)):
                counted.add(source_slug, evidence, runs)
    if (gpu or source) and not gpus:
        raise Http404(f"No {'GPU' if gpu else 'source'} has this slug.")
    return Census(totals, sorted(gpus.values(), key=_most_runs), sorted(sources.values(), key=_most_runs))


def _most_runs(line: GpuLine | SourceLine) -> tuple[int, str]:
    return -line.totals.runs, line.slug
