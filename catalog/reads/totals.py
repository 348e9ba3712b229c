"""How many runs there are by evidence level: in all, for each GPU and for each source."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet
from django.http import Http404

from backplane.prepared import prepared
from catalog.reads.tables import ApiRow
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.sources import RERUNS, known_source
from runs.models import Tally


@prepared
def _tallies() -> QuerySet[Tally, Any]:
    """A tally counts the runs of one source, on one GPU, at one evidence level."""
    return Tally.objects.filter(runs__gt=0).values_list(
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


@dataclass(slots=True)
class Totals(ApiRow):
    """Runs by level. The reruns' own measurements are counted apart, or each verification would count twice."""

    runs: int = 0
    reported: int = 0
    reproducible: int = 0
    verified: int = 0
    replicated: int = 0
    rerun_measurements: int = 0

    def add(self, source: str, evidence: int, runs: int) -> None:
        if source == RERUNS:
            self.rerun_measurements += runs
            return
        self.runs += runs
        level = Level(evidence).slug
        setattr(self, level, getattr(self, level) + runs)

    @property
    def levels(self) -> list[tuple[Level, int]]:
        return [(level, getattr(self, level.slug)) for level in Level]


@dataclass(slots=True)
class GpuRow(ApiRow):
    slug: str
    name: str
    vendor: str
    architecture: str
    totals: Totals = field(default_factory=Totals)


@dataclass(slots=True)
class SourceRow(ApiRow):
    slug: str
    name: str
    url: str
    license: str
    attribution: str
    totals: Totals = field(default_factory=Totals)


@dataclass(frozen=True, slots=True)
class RunCounts:
    """GPUs and sources are in order of their runs, most first."""

    totals: Totals
    gpus: list[GpuRow]
    sources: list[SourceRow]


def count_runs(*, gpu: str | None = None, source: str | None = None) -> RunCounts:
    """The runs of the whole index, or of one GPU or source. One of those that has no runs is a 404."""
    totals = Totals()
    gpus: dict[str, GpuRow] = {}
    sources: dict[str, SourceRow] = {}
    for source_slug, gpu_slug, gpu_name, vendor, architecture, evidence, runs, *stated_terms in _tallies():
        if gpu not in (None, gpu_slug) or source not in (None, source_slug):
            continue
        if gpu_slug not in gpus:
            gpus[gpu_slug] = GpuRow(gpu_slug, gpu_name, vendor, architecture)
        if source_slug not in sources:
            terms = known_source(source_slug, *stated_terms)
            sources[source_slug] = SourceRow(source_slug, terms.name, terms.url, terms.license, terms.attribution)
        totals.add(source_slug, evidence, runs)
        gpus[gpu_slug].totals.add(source_slug, evidence, runs)
        sources[source_slug].totals.add(source_slug, evidence, runs)

    if gpu and not gpus:
        raise Http404("No GPU has this slug.")
    if source and not sources:
        raise Http404("No source has this slug.")
    return RunCounts(totals, sorted(gpus.values(), key=_most_runs), sorted(sources.values(), key=_most_runs))


def _most_runs(row: GpuRow | SourceRow) -> tuple[int, str]:
    return -row.totals.runs, row.slug
