"""Markup, a formula, BibTeX braces and line breaks, put into every field that a user fills and followed everywhere."""

import csv
import io
import json
import re
from html import unescape
from itertools import accumulate
from urllib.parse import urldefrag, urlsplit
from xml.etree import ElementTree

import pytest
from django.core import mail
from markdown_it import MarkdownIt

from accounts.delivery import send_due_mail
from accounts.models import Scope
from attestations.models import Note
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.manifest import ENVIRONMENT, IMPLEMENTATION, OPERATION, PROJECT, PROTOCOL, RUN, WORKLOAD
from reruns.models import Rerun
from runs.following import follow
from runs.models import Run
from submissions.models import Submission
from tests.attestations.moderating import decide
from tests.records import make_user
from tests.reruns.fleet import claim_bundle
from tests.submissions.drafts import text_of, upload

# Short enough for the shortest field. Were it not escaped, it would make an element, an attribute or a line "zap".
TEXT = "=1+1 \"zap=' zap=<zap>&zap;]]>}{|\r\nzap: \x1b"
LINK = "https://example.org/\"zap='zap=<zap>}{"
SCRIPT_LINK = "javascript:zap"
# These hold no user's text, or only sort and filter a list again.
_SKIPPED = re.compile(r"/(docs|static|export)|/accounts/log|/api/v1/(docs|openapi)|/admin/.*\?(?!id=|queue=)")


def hostile_bundle(ns):
    """Every free text that a manifest can hold."""
    plain = claim_bundle(ns)
    metadata = {"name": "probe", "title": TEXT, "description": TEXT, "labels": {"label": TEXT}}
    metadata |= {"authors": [{"name": TEXT, "github": TEXT}], "sourceRefs": [{"url": SCRIPT_LINK}, {"url": LINK}]}

    def built(role, spec, **changes):
        return role.build(metadata, spec | changes)

    def texts(*names):
        return dict.fromkeys(names, TEXT)

    code = File.of("source", "<zap>.py", "text/x-python", f"# {ns}\nname = {TEXT!r}\n")
    spec = plain.operation.spec
    operation = built(OPERATION, spec, semantics=spec["semantics"] | texts("expression"))
    workload = built(WORKLOAD, plain.workload.spec, operationSpecDigest=operation.digest)
    spec = plain.implementation.spec
    install = {"kind": "pip", "repository": SCRIPT_LINK, **texts("package", "version", "command")}
    implementation = built(
        IMPLEMENTATION,
        spec,
        operation={"specDigest": operation.digest},
        projectRevision={"repository": SCRIPT_LINK, "version": TEXT},
        callable=spec["callable"] | texts("path"),
        support=spec["support"] | {name: [TEXT] for name in ("productsTested", "axes", "layouts")},
        source={"contentDigest": code.digest, "fileName": code.file_name},
        buildVariants=[{"name": "probe", "install": install, "requirements": texts("torch")}],
        licensing=texts("declared", "concluded") | {"evidence": texts("path")},
    )
    protocol = built(
        PROTOCOL,
        plain.protocol.spec,
        harness={"repository": SCRIPT_LINK, **texts("name", "version")},
        measurement=plain.protocol.spec["measurement"] | texts("outlierPolicy"),
    )
    environment = built(
        ENVIRONMENT,
        {
            "hardware": plain.environment.spec["hardware"] | texts("product", "formFactor", "interconnect"),
            "software": texts("operatingSystem", "kernel", "driver", "cudaToolkit", "compiler"),
            "settings": {"environmentVariables": {TEXT: TEXT}},
        },
    )
    parts = {"implementation": implementation, "workload": workload, "protocol": protocol, "environment": environment}
    run = built(
        RUN,
        plain.run.spec | {f"{name}Digest": part.digest for name, part in parts.items()},
        sourceNative={"source": "community", **texts("benchmark", "externalId")},
        evidence={"logs": {"uri": SCRIPT_LINK, "digest": code.digest}},
    )
    project = built(PROJECT, {"name": TEXT, "repository": SCRIPT_LINK, "homepage": SCRIPT_LINK})
    files = (code, *(file for file in plain.artifacts if file.role == "reference"))
    return Bundle(run, operation=operation, project=project, artifacts=files, **parts)


@pytest.fixture
def runs(client, user, admin):
    """Two of a group's three submitted runs, the second retracted, after all that can be said and decided of them."""
    grace = make_user("grace")

    def post(who, url, **form):
        client.force_login(who)
        response = client.post(url, form)
        assert response.status_code < 400, response.text
        return response

    def decided(slug, record):
        client.force_login(admin)
        assert (response := decide(client, slug, record, reason=TEXT)).status_code == 302, response.text

    for ns in (5_000_000, 4_000_000, 3_000_000):
        file = upload("=1+1 <zap>'{.jsonl", text_of(hostile_bundle(ns)))
        post(user, post(user, "/submit", files=file, note=TEXT).url, note=TEXT, send="1")
        decided("approve", Submission.objects.get(state="waiting"))
        follow(user=grace, target=Run.objects.first().group.operation)
    retracted, kept, _ = Run.objects.order_by("-value")

    page = post(user, "/account/tokens", name=TEXT, scopes=Scope.values).text
    token = {"Authorization": "Bearer " + re.search(r"ki_[\w-]{43}", page)[0]}
    note = {"type": "environment_note", "body": TEXT, "environment": kept.group.environment.manifest.spec}
    assert (
        client.post(f"/api/v1/runs/{kept.pk}/attestations", note, "application/json", headers=token).status_code == 201
    )
    said = {"body": f"{TEXT}\n[a]({SCRIPT_LINK}) <{LINK}>\n```{TEXT}", "evidence_url": LINK}
    post(user, f"/runs/{kept.pk}/notes/new", type="could_not_reproduce", gpu=TEXT, measured_ns="9 ms", **said)
    hidden, shown = Note.objects.order_by("pk")
    post(grace, f"/notes/{shown.pk}/reply", body=TEXT)
    post(grace, f"/notes/{shown.pk}/flag", reason=TEXT)
    for run in (kept, retracted):
        post(user, f"/runs/{run.pk}/report", category="other", **said)
    decided("hide", hidden)
    decided("restore", hidden)
    decided("investigate", kept.reports.get())
    decided("retract", retracted.reports.get())
    post(user, f"/runs/{kept.pk}/reruns")
    decided("decline", Rerun.objects.get())
    decided("suspend", grace)
    decided("lift-suspension", grace)
    return kept, retracted


def crawl(client, *urls):
    """Every reply that links lead to. Of each path, it takes a few queries."""
    waiting, seen = list(urls), {}
    while waiting:
        url = waiting.pop(0)
        queries = seen.setdefault(urlsplit(url).path, set())
        if url in queries or len(queries) == 2 or _SKIPPED.match(url):
            continue
        queries.add(url)
        response = client.get(url, follow=True)
        assert response.status_code == 200, url
        yield response
        if response["Content-Type"].startswith("text/html"):
            waiting += [urldefrag(unescape(link)).url for link in re.findall(r'href="(/[^"]*)"', response.text)]


def check_html(text):
    for tag in re.findall(r"<[a-zA-Z][^>]*>", text):
        assert "zap" not in re.sub(r'="[^"]*"', "", tag) and f'="{SCRIPT_LINK}' not in tag.replace("value=", "")
    assert "&zap;" not in text


def check_xml(text):
    for element in ElementTree.fromstring(text).iter():
        assert "zap" not in element.tag and "zap" not in element.attrib
        if element.get("type") == "html":
            check_html(element.text)


def check_csv(text):
    rows = list(csv.reader(io.StringIO(text)))
    assert len(rows) == len(text.splitlines()) and len({len(row) for row in rows}) == 1
    assert not [cell for row in rows for cell in row if cell.startswith("=")]


def check_bibtex(text):
    for line in text.splitlines()[1:-1]:
        depth = list(accumulate({"{": 1, "}": -1}.get(char, 0) for char in re.fullmatch(r"  \w+ = (\{.*\}),", line)[1]))
        assert depth.index(0) == len(depth) - 1


def check_lines(text):
    assert not re.search(r"^zap", text, re.M)


def check_markdown(text):
    check_lines(text)
    check_html(MarkdownIt().render(text))


CHECKS = {
    "text/html": check_html,
    "image/svg+xml": check_xml,
    "application/atom+xml": check_xml,
    "text/csv": check_csv,
    "text/markdown": check_markdown,
    "application/x-bibtex": check_bibtex,
    "application/x-research-info-systems": check_lines,
    "application/vnd.citationstyles.csl+json": json.loads,
    "application/json": json.loads,
}


def test_users_text_stays_text_in_pages_feeds_mail_csv_badges_and_admin(client, runs, user, admin):
    pair = "&".join(f"run={run.pk}" for run in runs)
    starts = ["/account", "/search?q=zap", "/search/suggestions?q=zap", f"/compare?{pair}"]
    starts += [f"/runs/{run.pk}{part}" for run in runs for part in ("", "/badge.svg")]
    reached = set()
    for reader, urls in ((user, starts), (admin, ["/admin/"])):
        client.force_login(reader)
        for response in crawl(client, *urls):
            if (kind := response["Content-Type"].partition(";")[0]) in CHECKS and "zap" in response.text:
                print(response.wsgi_request.get_full_path())
                CHECKS[kind](response.text)
                reached.add(kind)
    assert reached == set(CHECKS)

    send_due_mail()
    sent = [message.message() for message in mail.outbox]
    assert {message.get_content_type() for message in sent} == {"text/plain"}
    assert len({tuple(message.keys()) for message in sent}) == 1
    assert all("zap" in message.body and "\x1b" not in message.body for message in mail.outbox)
    # A moderator's reason keeps its lines. A member's text starts none.
    for subject in ("A reply", "New record"):
        check_lines(next(message.body for message in mail.outbox if subject in message.subject))
