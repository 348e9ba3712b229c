"""The terms of a file of code that has no provenance of its own, going by the runs that name it."""

from dataclasses import replace

from django.db.models import Q

from kernelindex_kit.policy.code_terms import provenance_under
from kernelindex_kit.records.artifact import Provenance
from runs.models import Run, Source


def terms_of_code(run: Run, digest: str) -> Provenance:
    """A publisher's licence wins, since a member's run can name a publisher's file."""
    naming_it = Run.objects.filter(implementation__source_digest=digest)
    for source in Source.objects.filter(Q(pk__in=naming_it.values("source")) | Q(pk=run.source_id)).order_by("pk"):
        if source.terms.license:
            return provenance_under(source.terms, source.terms.url)
    stated = run.implementation.license if digest == run.implementation.source_digest else ""
    return provenance_under(replace(run.source.terms, license=stated), "")
