"""Every kind of public page in Chromium: accessible, within the CSP, narrow enough, and whole without scripts."""

import json

import pytest
from axe_playwright_python.base import AXE_SCRIPT

from archive.downloads import store_export
from attestations.notes import post_attestation, post_reply
from attestations.reports import file_report
from reruns.invitations import invite_runner
from reruns.requesting import request_rerun
from runs.publishing.corrections import retract_run
from runs.publishing.publish import publish
from submissions.models import Submission
from submissions.sending import preview_draft, save_draft
from tests.journeys.steps import sign_in
from tests.records import make_bundle, make_run, make_user
from tests.reruns.fleet import make_runner, publish_claim, rerun_fully

UNBROKEN = "fused_add_rmsnorm_persistent_warp_specialized_tma_multicast_sm100"
CODE = f"def {UNBROKEN}(x):  # {'a long line ' * 20}\n    return x * 2, 'text'\n"
NOTE = f"See [the log](https://example.org/log) of `{UNBROKEN}`:\n\n```python\n{CODE}```"

FOR_ANYONE = [
    "/",
    "/records",
    "/search",
    "/search?q=tset+norm+3000+b200",
    "/search?q=zzzz",
    "/operations",
    "/operations/{best.group.operation.slug}",
    "/gpus",
    "/gpus/{best.group.gpu_id}",
    "/implementations",
    "/implementations/{best.implementation.slug}?against={revision}",
    "/projects",
    "/projects/{best.implementation.project_id}",
    "/sources",
    "/sources/{starter.source_id}",
    "/compare",
    "/compare?run={best.pk}&run={second.pk}",
    "/compare?run={best.pk}&run={starter.pk}",
    "/runs/{starter.pk}",
    "/runs/{verified.pk}",
    "/runs/{retracted.pk}",
    "/runs/{failed.pk}",
    "/runs/{verified.pk}/notes",
    "/runs/{best.pk}/notes/new",
    "/runs/{best.pk}/report",
    "/people/ada",
    "/reruns",
    "/reruns/{rerun.pk}",
    "/reruns/{waiting.pk}",
    "/operators/{rerun.runner.operator}",
    "/join/{invitation.pk}",
    "/submit",
    "/export",
    "/docs",
    "/docs/search",
    "/api/v1/docs",
    "/accounts/login/",
    "/accounts/signup/",
    "/accounts/password/reset/",
]
FOR_A_MEMBER = ["/account", "/submit", "/submissions/{draft.pk}", "/reports/{report.reference}"]
ERRORS = {"/runs/unknown": 404, "/records?page=none": 400}

# Only contrast depends on the scheme. Preloading would fetch the stylesheets by script, which the CSP forbids.
LIGHT = {"preload": False, "resultTypes": ["violations"]}
DARK = LIGHT | {"runOnly": ["color-contrast", "link-in-text-block"]}
AXE = """async options => (await axe.run(options)).violations.map(
    ({id, nodes}) => `${id}: ${nodes.slice(0, 3).map(node => node.html.slice(0, 120))}`)"""
# A button that copies is the one thing that only a script can offer.
TEXT = """() => {
    document.querySelectorAll("[data-copy]").forEach(button => button.remove());
    document.querySelectorAll("details").forEach(details => details.open = true);
    return document.body.innerText;
}"""


@pytest.fixture
def things(starter, user, admin):
    second = make_run(UNBROKEN, 9000, interval=(8900, 9100), code=CODE, observed="2026-05-01T00:00:00Z")
    best = make_run(UNBROKEN, 8000, interval=(7900, 8100), code=CODE.replace("2", "3"), samples="[7900, 8000, 8100]")
    retracted = make_run("withdrawn", 10)
    retract_run(run=retracted, actor=admin, reason="The timer was not synchronised.")
    publish([make_bundle(ns=size, size=size) for size in (1024, 2048, 8192)] + [make_bundle(gpu="NVIDIA H200")])
    verified = publish_claim()
    rerun = rerun_fully(verified, make_runner())
    note = post_attestation(run=verified, author=user, type="regression_observed", body=NOTE, measured_ns=9_000_000)
    post_reply(parent=note, author=make_user("grace"), body="The same here.")
    draft, files = Submission(user=user), {"bundle.json": json.dumps(make_bundle("new").document).encode()}
    save_draft(draft=draft, files=files)
    preview_draft(draft=draft, files=files)
    store_export()
    return {
        "starter": starter,
        "best": best,
        "second": second,
        "revision": second.implementation.digest.removeprefix("sha256:")[:12],
        "retracted": retracted,
        "failed": make_run("wrong", status="incorrect_numerical"),
        "verified": verified,
        "rerun": rerun,
        "waiting": request_rerun(run=publish_claim(6_000_000), user=user),
        "report": file_report(run=best, reporter=user, category="other", body=NOTE),
        "draft": draft,
        "invitation": invite_runner(operator="Lab", actor=admin, reason="Known to us")[0],
    }


def faults_of(page, plain_page, url):
    status = page.goto(url).status
    plain_page.goto(url)
    faults = []
    if status != ERRORS.get(url, 200):
        faults.append(f"status {status}")
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    for width, scheme, options in ((390, "light", LIGHT), (1280, "dark", DARK)):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        faults += [f"{scheme}, {violation}" for violation in page.evaluate(AXE, options)]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append(f"scrolls sideways at {width} px")
    if page.evaluate(TEXT) != plain_page.evaluate(TEXT):
        faults.append("reads differently without JavaScript")
    return [f"{url}: {fault}" for fault in faults + page.evaluate("blocked")]


@pytest.mark.one_setup
def test_every_kind_of_page_is_accessible_and_whole(things, user, live_server, open_page):
    page, plain_page = open_page(live_server.url), open_page(live_server.url, java_script_enabled=False)
    page.add_init_script(AXE_SCRIPT)
    page.add_init_script("""window.blocked = [];
        addEventListener("securitypolicyviolation", event => blocked.push(`CSP: ${event.violatedDirective}`))""")
    faults = [fault for url in [*FOR_ANYONE, *ERRORS] for fault in faults_of(page, plain_page, url.format(**things))]
    sign_in(page, user, "/account")
    plain_page.context.add_cookies(page.context.cookies())
    faults += [fault for url in FOR_A_MEMBER for fault in faults_of(page, plain_page, url.format(**things))]
    assert not faults, "\n".join(faults)
