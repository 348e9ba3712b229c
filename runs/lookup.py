"""Finding a run from the id or digest in a link or a citation."""

import re
from uuid import UUID

from django.http import Http404

from backplane.prepared import prepared
from backplane.refusal import Refusal
from runs.models import Run

_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}")
_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{64})")
# A BibTeX key is "kernelindex-" and the start of a digest.
_SHORT_DIGEST = re.compile(r"(?:sha256:|kernelindex-)?([0-9a-f]{8,63})")

_by_id = prepared(lambda run_id: Run.objects.whole().filter(id=run_id))
_by_digest = prepared(lambda digest: Run.objects.whole().filter(digest=digest))
_by_alias = prepared(lambda key: Run.objects.whole().filter(aliases__key=key))


def find_run(id_or_digest: str) -> Run | None:
    """The one run that an id, a digest or the start of a digest names, in any letter case, with all it refers to."""
    found = _runs_named(id_or_digest)
    return found[0] if len(found) == 1 else None


def why_no_run(id_or_digest: str) -> str:
    """What to tell someone when `find_run` has found nothing."""
    shown = id_or_digest.strip()[:80]
    if _runs_named(id_or_digest):
        return f"More than one run has a digest that starts with “{shown}”. Give more of the digest, or the run’s id."
    return f"No run has the id or digest “{shown}”."


def run_or_404(id_or_digest: str) -> Run:
    found = _runs_named(id_or_digest)
    if not found:
        raise Http404("No run has this id or digest.")
    if len(found) > 1:
        raise Refusal(why_no_run(id_or_digest), status=404)
    return found[0]


def digests_starting(digits: str) -> tuple[str, str]:
    """The range of the digests that start with these hex digits. LIKE would not use an index on SQLite."""
    return f"sha256:{digits}", f"sha256:{digits}g"


def _runs_named(id_or_digest: str) -> list[Run]:
    """Two at most, which is enough to know that a short digest is ambiguous."""
    key = id_or_digest.strip().lower()
    whole = _DIGEST.fullmatch(key)
    if whole:
        digest = f"sha256:{whole[1]}"
        return _by_digest(digest) or _by_alias(digest)
    if _ID.fullmatch(key):
        run_id = UUID(key)
        found = _by_id(run_id) or _by_alias(str(run_id))
        # An id without its dashes can also be the start of a digest.
        if found:
            return found
    short = _SHORT_DIGEST.fullmatch(key)
    if short:
        return list(Run.objects.whole().filter(digest__range=digests_starting(short[1]))[:2])
    return []
