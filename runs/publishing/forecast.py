"""The standing that runs would have if they were published. It writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID, uuid7

from django.db.models import Q, QuerySet
from django.utils import timezone

from kernelindex_kit.importers.measurement import read_samples
from kernelindex_kit.policy.assessment import RunFacts
from kernelindex_kit.policy.comparison import comparison_key, correctness_key, primary_measurement
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.notices import Notice
from kernelindex_kit.policy.ranking import kernel_of
from kernelindex_kit.policy.sources import COMMUNITY, DIRECT, known_source
from kernelindex_kit.policy.standing import standings_of
from kernelindex_kit.policy.statistics import statistic_of_cases
from kernelindex_kit.records.bundle import Bundle, source_digest
from runs.models import Implementation
from runs.publishing import rows
from runs.publishing.facts import facts_of_runs, kernels_of
from runs.publishing.physical_limits import physical_limit


class Forecast(NamedTuple):
    group: str
    rank: int | None
    size: int
    notices: list[Notice]
    # A user's run ranks there only once it is Verified, and `rank` is where it would then be.
    source_native: bool


def forecast(bundles: Sequence[Bundle], *, superseding: Collection[UUID] = ()) -> list[Forecast]:
    """One for each bundle, which must be whole. The runs in `superseding` count as gone."""
    bundles_by_group = defaultdict(list)
    for bundle in bundles:
        bundles_by_group[_group_key(bundle)].append(bundle)
    stored_by_group = facts_of_runs(bundles_by_group)
    kernels = kernels_of(_implementations_with_the_same_code(bundles))

    forecasts = {}
    for key, new_bundles in bundles_by_group.items():
        held = [run.facts for run in stored_by_group[key] if run.facts.id not in superseding]
        held = [run._replace(kernel=kernels.get(run.implementation, run.kernel)) for run in held]
        for bundle, expected in zip(new_bundles, _forecast_in_group(key, new_bundles, held), strict=True):
            forecasts[bundle.run.digest] = expected
    return [forecasts[bundle.run.digest] for bundle in bundles]


def _forecast_in_group(key: str, bundles: list[Bundle], held: list[RunFacts]) -> list[Forecast]:
    source_native = any(known_source(run.source).imported for run in held)
    # A member's run would not rank there yet, so it is given a source whose runs do.
    source = DIRECT if source_native else COMMUNITY
    now = timezone.now()
    new = [_facts(bundle, source, now) for bundle in bundles]
    primary = primary_measurement(bundles[0].run.spec)
    limit = _physical_limit(bundles[0], sources=set())
    group = standings_of([*new, *held], unit=primary.unit if primary else "", least_ns=limit)
    return [
        Forecast(group=key, rank=standing.rank, size=group.size, notices=standing.notices, source_native=source_native)
        for standing in group.runs[: len(new)]
    ]


def _group_key(bundle: Bundle) -> str:
    assert bundle.operation and bundle.workload
    correctness = correctness_key(bundle.workload.spec)
    return comparison_key(bundle.run.spec, operation_digest=bundle.operation.digest, correctness=correctness)


def _implementations_with_the_same_code(bundles: Sequence[Bundle]) -> QuerySet[Implementation]:
    """The held ones that a bundle could be a repeat of."""
    digests = {bundle.run.spec["implementationDigest"] for bundle in bundles}
    code_digests = {source_digest(bundle.implementation.spec) for bundle in bundles if bundle.implementation}
    code_digests.discard("")
    return Implementation.objects.filter(Q(pk__among=digests) | Q(source_digest__among=code_digests))


def _facts(bundle: Bundle, source: str, published_at: datetime) -> RunFacts:
    """From the very row that publishing would store."""
    assert bundle.implementation
    row = rows.run_row(bundle.run)
    return RunFacts(
        id=uuid7(),
        source=source,
        implementation=row["implementation_id"],
        status=row["status"],
        observed_at=row["observed_at"],
        published_at=published_at,
        value=row["value"],
        low=row["low"],
        high=row["high"],
        kernel=kernel_of(bundle.implementation.spec),
        sampled_ns=_sampled_time(bundle, row["samples_digest"]),
    )


def _sampled_time(bundle: Bundle, samples_digest: str) -> float | None:
    assert bundle.workload
    primary = primary_measurement(bundle.run.spec)
    if not primary:
        return None
    text = next((file.text for file in bundle.artifacts if file.digest == samples_digest), "")
    cases = list(read_samples(text).values())
    return statistic_of_cases(cases, primary.statistic, bundle.workload.spec)


def _physical_limit(bundle: Bundle, *, sources: set[str]) -> float | None:
    assert bundle.operation and bundle.workload
    primary = primary_measurement(bundle.run.spec)
    if not primary or primary.metric != "latency":
        return None
    return physical_limit(
        operation=bundle.operation,
        workload=bundle.workload.spec,
        environment=bundle.environment.spec,
        gpu=card_of(bundle.environment.spec["hardware"]).slug,
        sources=sources,
    )
