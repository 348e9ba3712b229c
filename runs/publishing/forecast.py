"""The standing that runs would have if they were published. It writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from backplane.ids import uuid7
from kernelindex_kit.importers.measurement import read_samples
from kernelindex_kit.policy.assessment import RunFacts
from kernelindex_kit.policy.comparison import comparison_key, correctness_key, primary_measurement
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.notices import Notice
from kernelindex_kit.policy.physics import least_time
from kernelindex_kit.policy.ranking import kernel_of
from kernelindex_kit.policy.sources import COMMUNITY, DIRECT, known_source
from kernelindex_kit.policy.standing import standings_of
from kernelindex_kit.policy.statistics import aggregation_of, statistic_of_cases
from kernelindex_kit.records.bundle import Bundle, samples_digest
from kernelindex_kit.records.manifest import Manifest
from runs.models import Implementation
from runs.publishing.facts import facts_of_runs


class Forecast(NamedTuple):
    group: str
    rank: int | None
    size: int
    notices: list[Notice]
    # A user's run ranks there only once it is Verified, and `rank` is where it would then be.
    source_native: bool


def forecast(bundles: Sequence[Bundle], *, superseding: Collection[UUID] = ()) -> list[Forecast]:
    """One for each bundle, which must be whole. The runs in `superseding` count as gone."""
    keys = [_key(bundle) for bundle in bundles]
    arriving = defaultdict(list)
    for key, bundle in zip(keys, bundles, strict=True):
        arriving[key].append(bundle)
    held = facts_of_runs(arriving)
    kernels = _kernels_of_held_code(bundles)

    forecasts = {}
    for key, newcomers in arriving.items():
        rivals = [run for run, _ in held[key] if run.id not in superseding]
        rivals = [run._replace(kernel=kernels.get(run.implementation, run.kernel)) for run in rivals]
        primary = primary_measurement(newcomers[0].run.spec)
        source_native = any(known_source(run.source).imported for run in rivals)
        now = timezone.now()
        runs = [_facts(bundle, DIRECT if source_native else COMMUNITY, now) for bundle in newcomers]
        group = standings_of([*runs, *rivals], unit=primary.unit if primary else "", least_ns=_least_time(newcomers[0]))
        for bundle, standing in zip(newcomers, group.runs, strict=False):
            forecasts[bundle.run.digest] = Forecast(key, standing.rank, group.size, standing.notices, source_native)
    return [forecasts[bundle.run.digest] for bundle in bundles]


def _key(bundle: Bundle) -> str:
    assert bundle.operation and bundle.workload
    correctness = correctness_key(bundle.workload.spec)
    return comparison_key(bundle.run.spec, operation_digest=bundle.operation.digest, correctness=correctness)


def _kernels_of_held_code(bundles: Sequence[Bundle]) -> dict[str, str]:
    """For each held implementation that one of the bundles could be a repeat of."""
    specs = [bundle.implementation.spec for bundle in bundles if bundle.implementation]
    same_code = Implementation.objects.filter(
        source_digest__among={spec["source"]["contentDigest"] for spec in specs if "source" in spec}
    )
    same = Implementation.objects.filter(pk__among={bundle.run.spec["implementationDigest"] for bundle in bundles})
    stored = [*same_code.values_list("digest", "text"), *same.values_list("digest", "text")]
    return {digest: kernel_of(Manifest.stored(text, digest).spec) for digest, text in stored}


def _facts(bundle: Bundle, source: str, published_at: datetime) -> RunFacts:
    assert bundle.implementation and bundle.workload
    spec = bundle.run.spec
    primary = primary_measurement(spec)
    samples = next((file.text for file in bundle.artifacts if file.digest == samples_digest(spec)), "")
    cases = list(read_samples(samples).values())
    return RunFacts(
        id=uuid7(),
        source=source,
        implementation=bundle.implementation.digest,
        status=spec["status"],
        observed_at=datetime.fromisoformat(spec["observedAt"]),
        published_at=published_at,
        value=primary.value if primary else None,
        low=primary.low if primary else None,
        high=primary.high if primary else None,
        kernel=kernel_of(bundle.implementation.spec),
        sampled_ns=statistic_of_cases(cases, primary.statistic, bundle.workload.spec) if primary else None,
    )


def _least_time(bundle: Bundle) -> float | None:
    assert bundle.operation and bundle.workload
    primary = primary_measurement(bundle.run.spec)
    if not primary or primary.metric != "latency":
        return None
    workload = bundle.workload.spec
    hardware = bundle.environment.spec["hardware"]
    return least_time(bundle.operation, workload, hardware, card_of(hardware).slug, aggregation_of(workload))
