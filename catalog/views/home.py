"""The front page."""

from django.http import HttpRequest, HttpResponse

from backplane.stamps import cacheable
from catalog.reads.directories import OPERATIONS
from catalog.reads.groups import RECORD_TIMES, RecordTime
from catalog.reads.runs import LATEST_VERIFIED
from catalog.reads.totals import count_runs
from catalog.views.pages import render_page

PURPOSE = "GPU kernel benchmarks, ranked only where they are comparable, with the evidence for every number."
ROWS_SHOWN = 6


@cacheable
def home(request: HttpRequest) -> HttpResponse:
    context = {
        "counts": count_runs(),
        "record_times": _newest_record_times(),
        "verified_runs": LATEST_VERIFIED.rows(ROWS_SHOWN),
        "operations": OPERATIONS.rows(ROWS_SHOWN),
    }
    title = "GPU kernel benchmarks you can check"
    return render_page(request, "catalog/home.html", context, title=title, description=PURPOSE)


def _newest_record_times() -> list[RecordTime]:
    """One for each operation, since one submission can take all of an operation's record times at once."""
    by_operation = {}
    # From the oldest, so that an operation's newest replaces its others.
    for record_time in reversed(RECORD_TIMES.rows(4 * ROWS_SHOWN)):
        by_operation[record_time.group.operation] = record_time
    newest_first = sorted(by_operation.values(), key=lambda record_time: record_time.since, reverse=True)
    return newest_first[:ROWS_SHOWN]
