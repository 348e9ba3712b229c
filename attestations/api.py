"""Attestations and reports in the API. Its input passes through the forms and functions of the pages."""

from datetime import datetime
from typing import Annotated, Any, TypedDict

from django.http import HttpRequest
from ninja import Query, Router, Schema, Status
from ninja.decorators import decorate_view
from pydantic import ConfigDict, Field, StrictFloat, StringConstraints
from pydantic.alias_generators import to_camel

from accounts.member import member
from accounts.models import Scope
from accounts.tokens import TokenAuth
from attestations.agreement import Disagreement
from attestations.forms import AttestationForm, PostForm, ReportForm
from attestations.models import Category, NoteType, ReportState
from attestations.notes import post_attestation
from attestations.reports import file_report
from attestations.serializers import Attestation, Reply, as_attestation, as_attestations, as_reply
from attestations.tally import AttestationTally, tally_of
from attestations.threads import Thread, replies_to, thread_start_or_404, threads_of
from backplane.links import absolute, url_for
from backplane.refusal import Refusal
from backplane.stamps import cacheable, depends_on
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.manifest import ENVIRONMENT
from kernelindex_kit.records.values import LARGEST, Positive
from runs.lookup import run_or_404

router = Router(tags=["attestations"])

MOST_SAMPLES = 10_000
LONGEST_ENVIRONMENT = 8000
# With a constraint, pydantic also refuses a lone surrogate, which no database can store.
Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class AttestationInput(Schema):
    model_config = ConfigDict(extra="forbid")

    type: NoteType
    body: Text
    measuredNs: Annotated[StrictFloat, Field(ge=1, le=LARGEST)] | Text | None = Field(
        None, description="Nanoseconds, or a time with its unit, such as “8.1 us”."
    )
    gpu: Text | None = None
    evidenceUrl: Text | None = None
    samplesNs: list[Positive] = Field([], max_length=MOST_SAMPLES)
    environment: dict[str, Any] | None = Field(None, description="The `spec` of an environment manifest.")
    confirm: bool = Field(False, description="Post a “reproduced” that the card or the time does not bear out.")


class ReportInput(Schema):
    model_config = ConfigDict(extra="forbid")

    category: Category
    body: Text
    evidenceUrl: Text | None = None


class AttestationPage(TypedDict):
    attestations: list[Attestation]
    tally: AttestationTally
    next: str | None


class ReplyPage(TypedDict):
    items: list[Reply]
    next: str | None


class ReportReceipt(TypedDict):
    reference: str
    url: str
    state: ReportState
    createdAt: datetime


@router.get("/runs/{reference}/attestations", response=AttestationPage)
@decorate_view(cacheable)
def list_attestations(
    request: HttpRequest,
    reference: str,
    page: str | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**63, description="Only those older than this id.")] = None,
) -> AttestationPage:
    """A run's attestations, newest first, each with its latest replies."""
    run = run_or_404(reference)
    depends_on(request, run.scope)
    threads = threads_of(run, page, before)
    return {
        "attestations": as_attestations(threads.items, run),
        "tally": tally_of(run),
        "next": _page_url("api:list_attestations", run.pk, threads.next),
    }


@router.get("/attestations/{id}/replies", response=ReplyPage)
def list_replies(request: HttpRequest, id: int, page: str | None = None) -> ReplyPage:
    """The replies to an attestation, oldest first."""
    replies = replies_to(thread_start_or_404(id), page)
    return {
        "items": [as_reply(reply) for reply in replies.items],
        "next": _page_url("api:list_replies", id, replies.next),
    }


@router.post("/runs/{reference}/attestations", auth=TokenAuth(Scope.ATTEST), response={201: Attestation})
def create_attestation(request: HttpRequest, reference: str, sent: AttestationInput) -> Status[Attestation]:
    """Post an attestation. It never changes the run's evidence level."""
    run = run_or_404(reference)
    # The form takes whole nanoseconds, or text with a unit.
    time = round(sent.measuredNs) if isinstance(sent.measuredNs, float) else sent.measuredNs
    typed = _cleaned(
        AttestationForm, type=sent.type, body=sent.body, measured_ns=time, gpu=sent.gpu, evidence_url=sent.evidenceUrl
    )
    if sent.environment is not None:
        typed |= _environment_fields(sent.environment)
    try:
        note = post_attestation(
            run=run, author=member(request), samples_ns=sent.samplesNs, confirmed=sent.confirm, **typed
        )
    except Disagreement as disagreement:
        raise Refusal(f'{disagreement} Send "confirm": true to post it anyway.') from None
    thread = Thread(note, replies=[], reply_count=0)
    return Status(201, as_attestation(thread, run))


@router.post("/runs/{reference}/reports", auth=TokenAuth(Scope.REPORT), response={201: ReportReceipt})
def create_report(request: HttpRequest, reference: str, sent: ReportInput) -> Status[ReportReceipt]:
    """Report an issue with a run. Only moderators see the report and who sent it."""
    run = run_or_404(reference)
    typed = _cleaned(ReportForm, category=sent.category, body=sent.body, evidence_url=sent.evidenceUrl)
    report = file_report(run=run, reporter=member(request), **typed)
    receipt: ReportReceipt = {
        "reference": report.reference,
        "url": absolute(report.get_absolute_url()),
        "state": ReportState(report.state),
        "createdAt": report.created_at,
    }
    return Status(201, receipt)


def _page_url(route: str, owner_id: object, place: str | None) -> str | None:
    if not place:
        return None
    return absolute(url_for(route, owner_id, query={"page": place}))


def _cleaned(form_class: type[PostForm], **sent: object) -> dict[str, Any]:
    form = form_class(sent)
    if not form.is_valid():
        causes = [f"{to_camel(name)}: {errors[0]}" for name, errors in form.errors.items()]
        raise Refusal(" ".join(causes), status=422)
    return form.cleaned_data


def _environment_fields(spec: Any) -> dict[str, Any]:
    """The checked environment, and the name of its GPU, which replaces one that was typed."""
    try:
        environment = ENVIRONMENT.build({"name": "attested"}, spec)
    except RecordError as error:
        raise Refusal(str(error).replace("environment.spec", "environment"), status=422) from None
    if len(environment.text) > LONGEST_ENVIRONMENT:
        raise Refusal(f"environment: the limit is {LONGEST_ENVIRONMENT:,} characters of JSON.", status=422)
    return {"environment": environment.spec, "gpu": card_of(environment.spec["hardware"]).name}
