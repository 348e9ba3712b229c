"""The runners of this index, and the credit that their operators get."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Count, OuterRef, Q, Subquery

from backplane.prepared import prepared
from backplane.stamps import CATALOG, read_stamps
from kernelindex_kit.policy.evidence import Level, Outcome
from reruns.models import Runner
from runs.models import Gpu, Verdict

_card_name = Subquery(Gpu.objects.filter(pk=OuterRef("hardware")).values("name"))
registered_runners = prepared(
    lambda: Runner.objects.filter(registered_at__isnull=False).annotate(card=_card_name).order_by("name")
)


@dataclass(frozen=True, slots=True)
class Operator:
    name: str
    url: str
    homepage: str
    runners: list[Runner]
    # Those that count.
    verdicts: int
    # Runs that are Verified or Replicated, and that this operator reproduced.
    verified: int

    @property
    def cards(self) -> list[str]:
        trusted = [runner for runner in self.runners if runner.trusted and runner.hardware]
        return sorted({getattr(runner, "card", None) or runner.hardware for runner in trusted})

    @property
    def is_trusted(self) -> bool:
        return any(runner.trusted for runner in self.runners)


def operators_of(runners: Sequence[Runner]) -> list[Operator]:
    """Those with the most verdicts come first."""
    if not runners:
        return []
    runners_by_operator = defaultdict(list)
    for runner in runners:
        runners_by_operator[runner.operator].append(runner)
    counts = _counts_by_operator(catalog_stamp=read_stamps(CATALOG)[CATALOG])
    operators = [_operator(theirs, *counts.get(name, (0, 0))) for name, theirs in runners_by_operator.items()]
    return sorted(operators, key=lambda operator: (-operator.verdicts, operator.name.lower()))


def _operator(runners: list[Runner], verdicts: int, verified: int) -> Operator:
    newest_first = sorted(runners, key=lambda runner: runner.pk, reverse=True)
    homepages = (runner.homepage for runner in newest_first if runner.homepage and runner.trusted)
    newest = newest_first[0]
    return Operator(newest.credit, newest.operator_url, next(homepages, ""), runners, verdicts, verified)


@lru_cache(maxsize=1)
def _counts_by_operator(catalog_stamp: int) -> dict[str, tuple[int, int]]:
    """The stamp is only the cache's key, so the counts are taken again whenever the catalog has changed."""
    verifies = Q(outcome=Outcome.REPRODUCED, run__standing__evidence__gte=Level.VERIFIED)
    by_operator = Verdict.objects.counting().values("operator")
    rows = by_operator.annotate(verdicts=Count("pk"), verified=Count("run", distinct=True, filter=verifies))
    return {row["operator"]: (row["verdicts"], row["verified"]) for row in rows}
