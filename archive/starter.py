from functools import cache

from runs.models import Run
from runs.starter import starter_bundles


def holds_only_starter_records() -> bool:
    return not Run.objects.exclude(digest__in=_digests()).exists()


@cache
def _digests() -> list[str]:
    return [bundle.run.digest for bundle in starter_bundles()]
