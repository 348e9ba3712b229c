"""Whatever shows a run shows its standing beside it. Listings are found by crawling, so a new one is held to this."""

import re
from dataclasses import dataclass

import pytest
from django.http import HttpResponse, JsonResponse
from django.test import Client
from django.urls import path

from accounts.models import User
from attestations.notes import post_attestation
from attestations.reports import file_report
from attestations.triage import investigate_report
from kernelindex import urls
from kernelindex_kit.policy.notices import NoticeKind
from reruns.models import Rerun
from runs.following import follow
from runs.models import Run
from runs.publishing.corrections import retract_run
from runs.publishing.publish import publish
from runs.publishing.supersessions import supersede_run
from tests.records import fresh, make_bundle, make_run, make_user, make_verdict
from tests.standing.crawling import crawl, starting_points
from tests.standing.mentions import mentions
from tests.submissions.drafts import approved

pytestmark = pytest.mark.django_db
NS = 777_000
SIZE = 4096
# So that a listing which the crawl has lost sight of cannot pass for one with nothing to show.
ALWAYS = {"/runs/*", "/operations/*", "/implementations/*", "/projects/*", "/sources/*", "/compare", "/compare.md"}
ALWAYS |= {"/compare.csv", "/reruns", "/people/*", "/account", "/api/v1/runs", "/api/v1/compare", "/admin/*"}
WHILE_IT_LEADS = {"/", "/records", "/records/*", "/gpus/*", "/search", "/search/*", "/api/v1/search", "/api/v1/records"}
# It gives back what a person has put in, with the ids of the runs concerned and none of their results.
OWN_DATA = "/account/data.json"


@dataclass
class World:
    run: Run
    rival: Run
    admin: User
    report: object
    # What may fill the blank in a route.
    names: dict


def make_world(admin, *, size=SIZE, measured_by_rerun=False):
    """A record holder, with its neighbours on a chart, and one of everything that can be attached to a run."""
    rival = make_run("rival", 2 * NS, size=size, observed="2026-05-01T00:00:00Z")
    publish(make_bundle("rival", 5 * NS, size=size + more) for more in (1, 2))
    bundle = make_bundle("subject", NS, size=size, code="pass")
    if measured_by_rerun:
        run = make_run("subject", NS, source="reruns")
        Run.objects.filter(pk=run.pk).update(submitter=admin)
        bundle = make_bundle("claim", 9 * NS, size=8)
    submission = approved(admin, make_user("other", is_staff=True, is_superuser=True), bundle)
    submitted = Run.objects.whole().get(digest=bundle.run.digest)
    if measured_by_rerun:
        make_verdict(submitted, measurement=run)
    else:
        run = submitted
    note = post_attestation(run=run, author=admin, type="environment_note", body="A note")
    report = file_report(run=run, reporter=admin, category="other", body="A report")
    rerun = Rerun.objects.create(run=run, hardware=run.group.gpu)
    rerun.requesters.add(admin)
    follow(user=admin, target=run)
    names = {
        "run": run.id,
        "rerun": rerun.id,
        "note": note.pk,
        "report": report.reference,
        "submission": submission.pk,
        "person": admin.username,
        "group": run.group_id,
        "operation": run.group.operation.slug,
        "gpu": run.group.gpu_id,
        "implementation": run.implementation.slug,
        "project": run.implementation.project_id,
        "source": run.source_id,
    }
    return World(run, rival, admin, report, names)


def dispute(world):
    make_verdict(world.run)
    investigate_report(report=world.report, actor=world.admin, reason="Worth a look.")


def dispute_once_beaten(world):
    dispute(world)
    make_run("newcomer", NS // 2, observed="2026-07-01T00:00:00Z")


def retract(world):
    retract_run(run=world.run, actor=world.admin, reason="Mistimed.")


def supersede(world):
    supersede_run(run=world.run, by=make_run("successor", 3 * NS))


def rerun_finding(outcome, ns=None):
    return lambda world: make_verdict(world.run, outcome, measured_ns=ns)


def repeated_at(*times):
    return lambda world: publish(make_bundle("copy", ns, code="pass") for ns in times)


def from_the_start(world):
    pass


STANDINGS = {
    "disputed": (NoticeKind.DISPUTED, dispute, {}),
    "disputed and beaten": (NoticeKind.DISPUTED, dispute_once_beaten, {}),
    "retracted": (NoticeKind.RETRACTED, retract, {}),
    "superseded": (NoticeKind.SUPERSEDED, supersede, {}),
    "refuted": (NoticeKind.REFUTED, rerun_finding("slower", 50 * NS), {}),
    "not reproduced": (NoticeKind.NOT_REPRODUCED, rerun_finding("slower", 1.2 * NS), {}),
    "beyond the limit": (NoticeKind.BEYOND_LIMIT, from_the_start, {"size": 10**11}),
    "a rerun's measurement": (NoticeKind.RERUN, from_the_start, {"measured_by_rerun": True}),
    "stands for repeats": (NoticeKind.REPEATED, repeated_at(700_000, 800_000), {}),
    "one of several repeats": (NoticeKind.REPEAT, repeated_at(700_000, 790_000, 800_000, 810_000), {}),
}


def replies_after(change, world):
    """The pages are first drawn as they were, so a change that does not reach the page cache shows too."""
    anonymous, signed_in = Client(), Client()
    signed_in.force_login(world.admin)
    run = world.run
    query = {"q": "test norm", "run": [run.id, world.rival.id], "operation": run.group.operation.slug}
    addresses = list(starting_points(signed_in, world.names, query))
    # A search for a run's id finds it whatever its standing.
    addresses += [f"{address.partition('?')[0]}?q={run.id}" for address in addresses if "/search" in address]
    for address in addresses:
        anonymous.get(address)
    change(world)
    return dict(crawl([anonymous, signed_in], addresses))


def audit(replies, world, kind):
    """The kinds of address that list the run, and the parts of replies that show it without this notice."""
    run = fresh(world.run)
    [notice] = [notice for notice in run.standing.notices if notice.kind == kind]
    # Citations spell units and quotation marks in their own ways.
    label = re.split(r" \(|, |’", notice.label)[0]
    listings, omissions = set(), {}
    for address, response in replies.items():
        page = address.partition("?")[0]
        if page == OWN_DATA:
            continue
        for text in mentions(response, run, is_its_page=is_about(run, page)):
            listings.add(re.sub(r"^((?:/api/v1)?+/\w+)/.+", r"\1/*", page))
            if label not in text:
                omissions[page] = text[:200]
    return listings, omissions


def is_about(run, page):
    """Every note, report and rerun here is of this run."""
    if page.startswith(("/runs/", "/admin/runs/run/")):
        return str(run.id) in page
    return page.startswith(("/reruns/", "/notes/", "/reports/")) or bool(re.match(r"/admin/.*/(change|decide)/", page))


def standing_cases():
    """Each is a crawl of the whole site. One is enough to catch a new listing that shows no standing at all."""
    for name in STANDINGS:
        marks = [] if name == "disputed" else [pytest.mark.exhaustive]
        yield pytest.param(name, marks=marks)


@pytest.mark.parametrize("standing", list(standing_cases()))
def test_a_standing_is_shown_wherever_its_run_is(admin, standing):
    kind, change, options = STANDINGS[standing]
    world = make_world(admin, **options)
    replies = replies_after(change, world)
    listings, omissions = audit(replies, world, kind)
    assert not omissions, "\n".join(f"{address}: {text}" for address, text in omissions.items())
    assert listings >= ALWAYS
    if fresh(world.run).standing.rank == 1:
        assert listings >= WHILE_IT_LEADS


@pytest.mark.exhaustive
def test_nothing_gives_a_rank_to_a_run_without_rivals(admin):
    world = make_world(admin)
    replies = replies_after(lambda world: retract_run(run=world.rival, actor=admin, reason="Mistimed."), world)
    boasts = {}
    for address, response in replies.items():
        boast = re.search(r"\b(1|[Bb]est)\s+of\s+1\b(?![,.]\d)", response.text)
        if boast and not address.startswith("/docs"):
            boasts[address] = boast[0]
    assert world.run.get_absolute_url() in replies
    assert boasts == {}


def planted_page(request, slug):
    runs = Run.objects.filter(implementation__slug=slug)
    rows = "".join(f"<li>{run.figure}</li>" for run in runs)
    return HttpResponse(f"<p>Retracted</p><ul>{rows}</ul>", status=200 if runs else 404)


def planted_reply(request):
    if not request.user.is_authenticated:
        return HttpResponse(status=403)
    return JsonResponse({"items": [{"id": run.id} for run in Run.objects.all()]})


urlpatterns = [path("planted/<slug>", planted_page), path("planted.json", planted_reply), *urls.urlpatterns]


@pytest.mark.exhaustive
@pytest.mark.urls(__name__)
@pytest.mark.one_setup
def test_a_new_listing_that_omits_the_standing_is_caught_though_nothing_links_to_it(admin):
    world = make_world(admin)
    _, omissions = audit(replies_after(retract, world), world, NoticeKind.RETRACTED)
    assert omissions.keys() >= {f"/planted/{world.run.implementation.slug}", "/planted.json"}
