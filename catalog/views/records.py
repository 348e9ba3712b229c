"""Record times, as a page and as a feed."""

from django.http import HttpRequest, HttpResponse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape

from backplane.links import absolute, url_for
from backplane.stamps import cacheable
from catalog.parameters import OnGpu, parse_query
from catalog.reads.filters import gpu_slug
from catalog.reads.groups import RECORD_TIMES, RecordTime
from catalog.reads.totals import count_runs
from catalog.views.pages import render_page
from catalog.wording.plain_text import one_line
from catalog.wording.runs import with_notices
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import in_full

DESCRIPTION = "The leader of each comparison group in which one kernel has beaten another, newest first."
GPUS_SHOWN = 16
FEED_LENGTH = 50


@cacheable
def records(request: HttpRequest) -> HttpResponse:
    query = parse_query(request, OnGpu)
    chosen_gpu = gpu_slug(query.gpu)
    all_gpus = count_runs().gpus
    # The chosen GPU gets a link even if it is not among those with the most runs.
    gpus = all_gpus[:GPUS_SHOWN] + [gpu for gpu in all_gpus[GPUS_SHOWN:] if gpu.slug == chosen_gpu]
    context = {"page": RECORD_TIMES.page(query.page, gpu=chosen_gpu), "gpus": gpus, "chosen_gpu": chosen_gpu}
    return render_page(request, "catalog/records.html", context, title="Records", description=DESCRIPTION)


@cacheable
def feed(request: HttpRequest) -> HttpResponse:
    atom = Atom1Feed(
        title="KernelIndex records",
        link=absolute(url_for("records")),
        description=None,
        subtitle=DESCRIPTION,
        author_name="KernelIndex",
        feed_url=absolute(url_for("records_feed")),
    )
    for record_time in RECORD_TIMES.rows(FEED_LENGTH):
        atom.add_item(
            title=one_line(_feed_title(record_time)),
            link=absolute(record_time.best.url),
            # Django marks an item's description as HTML, so a feed reader would act on any tags in it.
            description=escape(one_line(_feed_summary(record_time))),
            unique_id=record_time.best.id.urn,
            updateddate=record_time.since,
        )
    return HttpResponse(atom.writeString("utf-8"), content_type=atom.content_type)


def _feed_title(record_time: RecordTime) -> str:
    group, best = record_time.group, record_time.best
    title = f"{group.operation_title} on {group.gpu_name}: {figure(best.value, group.unit)}"
    return with_notices(title, best.notices)


def _feed_summary(record_time: RecordTime) -> str:
    group, best, previous = record_time.group, record_time.best, record_time.previous
    sentences = [
        f"{best.implementation_title} ({best.project_name}) leads {group.size} entries at {group.label}.",
        f"Evidence: {Level(best.evidence).label}.",
    ]
    if best.notices:
        sentences.append(in_full(best.notices))
    if previous:
        previous_name = with_notices(previous.implementation_title, previous.notices)
        sentences.append(f"It is {record_time.gain} than {previous_name}, which led before.")
    return " ".join(sentences)
