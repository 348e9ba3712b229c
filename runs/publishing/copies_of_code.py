"""The whole solutions that hold a copy of some source code, and so must go when it is taken down."""

from collections.abc import Collection

import orjson
from django.db.models import Exists, OuterRef
from django.utils import timezone

from kernelindex_kit.importers.solution import code_files_of
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from runs.models import Artifact, AttachedFile, Implementation


def solutions_holding(code_digest: str) -> list[Artifact]:
    """An export can attach any file as a solution, so each is read before it is taken for a copy."""
    implementations = Implementation.objects.filter(source_digest=code_digest)
    attached = AttachedFile.objects.filter(role="solution", manifest_digest__in=implementations.values("pk"))
    solutions = Artifact.objects.held().filter(pk__in=attached.values("artifact"))
    return [solution for solution in solutions if code_digest in _digests_in(solution)]


def remove_copies_of_taken_down_code(implementation_digests: Collection[str]) -> None:
    """For implementations that have just been given a solution, which would otherwise bring their code back."""
    taken_down = Artifact.objects.filter(pk=OuterRef("source_digest"), removed_at__isnull=False)
    implementations = Implementation.objects.filter(Exists(taken_down), pk__among=implementation_digests)
    for code_digest in set(implementations.values_list("source_digest", flat=True)):
        copies = [solution.pk for solution in solutions_holding(code_digest)]
        Artifact.objects.filter(pk__among=copies).update(text="", removed_at=timezone.now())


def _digests_in(solution: Artifact) -> set[str]:
    try:
        texts = code_files_of(orjson.loads(solution.text)).values()
    except orjson.JSONDecodeError, RecordError:
        return set()
    return set(map(text_digest, texts))
