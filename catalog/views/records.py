"""The front page, and who holds each record."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils.feedgenerator import Atom1Feed
from django.utils.html import escape

from backplane.stamps import cacheable
from catalog.parameters import OnGpu, asked
from catalog.plain_text import one_line
from catalog.reads.directories import OPERATIONS
from catalog.reads.filters import gpu_slug
from catalog.reads.groups import RECORDS, Record
from catalog.reads.runs import REPRODUCED
from catalog.reads.totals import census
from catalog.views.pages import page
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import in_brief, in_full

PURPOSE = "GPU kernel benchmarks, ranked only where they are comparable, with the evidence for every number."
RECORDS_ARE = "The leader of each comparison group in which one kernel has beaten another, newest first."
ON_HOME = 6


@cacheable
def home(request: HttpRequest) -> HttpResponse:
    # One submission can take every record of an operation at once, and the front page shows it once.
    newest = {record.group.operation: record for record in reversed(RECORDS.rows(4 * ON_HOME))}
    return page(
        request,
        "home",
        "GPU kernel benchmarks you can check",
        PURPOSE,
        census=census(),
        records=sorted(newest.values(), key=lambda record: record.since, reverse=True)[:ON_HOME],
        results=REPRODUCED.rows(ON_HOME),
        operations=OPERATIONS.rows(ON_HOME),
    )


@cacheable
def records(request: HttpRequest) -> HttpResponse:
    query = asked(request, OnGpu)
    gpu = gpu_slug(query.gpu)
    listed = RECORDS.page(query.page, gpu=gpu)
    return page(request, "records", "Records", RECORDS_ARE, page=listed, gpus=census().gpus, gpu=gpu)


@cacheable
def feed(request: HttpRequest) -> HttpResponse:
    site = settings.SITE_URL
    atom = Atom1Feed(
        "KernelIndex records",
        f"{site}/records",
        None,
        subtitle=RECORDS_ARE,
        author_name="KernelIndex",
        feed_url=f"{site}/records/feed.xml",
    )
    for record in RECORDS.rows(50):
        group, holder = record.group, record.holder
        title = f"{group.operation_title} on {group.gpu_name}: {figure(holder.value, group.unit)}"
        if holder.notices:
            title += f" ({in_brief(holder.notices)})"
        atom.add_item(
            one_line(title),
            f"{site}/runs/{holder.id}",
            # Django marks a summary as HTML.
            escape(one_line(_summary(record))),
            unique_id=holder.id.urn,
            updateddate=record.since,
        )
    return HttpResponse(atom.writeString("utf-8"), content_type=atom.content_type)


def _summary(record: Record) -> str:
    group, holder, previous = record.group, record.holder, record.previous
    sentences = [
        f"{holder.implementation_title} ({holder.project_name}) leads {group.size} entries at {group.label}.",
        f"Evidence: {Level(holder.evidence).label}.",
        in_full(holder.notices),
    ]
    if previous:
        notices = f" ({in_brief(previous.notices)})" if previous.notices else ""
        sentences.append(f"It is {record.gain} than {previous.implementation_title}{notices}, which led before.")
    return " ".join(filter(None, sentences))
