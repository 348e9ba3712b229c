"""The runs that a request asks to compare."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.core.exceptions import BadRequest

from backplane.refusal import Refusal
from catalog.reads.comparison import Comparison
from catalog.reads.differences import LETTERS
from runs.lookup import find_run, why_no_run
from runs.models import Run

MOST_RUNS = len(LETTERS)
# Each identifier costs a query. More are allowed than runs, since an id and a digest may name the same one.
MOST_IDENTIFIERS = 2 * MOST_RUNS
_AFTER_THE_IDENTIFIER = re.compile(r"(?<=\w)[/?#].*")


@dataclass(frozen=True, slots=True)
class Selection:
    runs: list[Run]
    # What named no run, as it was typed.
    unknown: list[str]
    refusals: list[Refusal]


def select_runs(texts: Iterable[str]) -> Selection:
    """Each text is a run's id, digest or address. A run that is named twice counts once."""
    typed_as = {_identifier_in(text): text for text in texts if text.strip()}

    runs, unknown, refusals = [], [], []
    for identifier in list(typed_as)[:MOST_IDENTIFIERS]:
        run = find_run(identifier)
        if not run:
            unknown.append(typed_as[identifier])
            refusals.append(Refusal(why_no_run(identifier), status=404))
        elif run not in runs:
            runs.append(run)

    if len(runs) > MOST_RUNS or len(typed_as) > MOST_IDENTIFIERS:
        too_many = f"Compare takes at most {MOST_RUNS} runs, and {len(typed_as)} were picked."
        refusals.append(Refusal(too_many, status=400))
    return Selection(runs[:MOST_RUNS], unknown, refusals)


def comparison_or_refusal(texts: Iterable[str]) -> Comparison:
    """For the API and the exports. Unlike the page, they cannot show a comparison beside what is wrong with it."""
    selection = select_runs(texts)
    if selection.refusals:
        raise selection.refusals[0]
    if len(selection.runs) < 2:
        raise BadRequest("Compare needs 2 different runs, each as a “run” parameter.")
    return Comparison(selection.runs)


def _identifier_in(text: str) -> str:
    """The id or digest in a run's address, which may be that of another index. Any other text is kept as it is."""
    _, _, tail = text.strip().rpartition("/runs/")
    return _AFTER_THE_IDENTIFIER.sub("", tail)
