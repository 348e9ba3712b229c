"""The pages of reruns, and the buttons in a run's section of them."""

from collections.abc import Callable
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from accounts.member import member
from accounts.visitors import is_htmx, sign_in_first
from backplane.links import url_for
from backplane.paging import PAGE_SIZE, Pager
from backplane.prepared import prepared
from backplane.refusal import Refusal
from backplane.stamps import CATALOG, cacheable, depends_on, do_not_cache, read_stamps
from reruns.coverage.views import overview_sections
from reruns.evidence import evidence_of, is_log_taken_down
from reruns.models import Rerun, SignedResult, State
from reruns.needed_files import needed_files
from reruns.requesting import request_rerun, withdraw_request
from reruns.scoreboard import scoreboard
from reruns.section import section_of
from reruns.status import open_rerun_of, progress_of
from runs.lookup import run_or_404
from runs.models import Run
from runs.models.runs import run_scope

_queue = prepared(lambda: Rerun.objects.with_claims().open().in_queue_order()[:PAGE_SIZE])
_ENDED = Pager[Rerun](Rerun.objects.with_claims().filter(ended_at__isnull=False).order_by("-id"))


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    catalog_stamp = read_stamps(CATALOG)[CATALOG]
    queue = _queue()
    context = {
        "queue": queue,
        "open_count": len(queue) if len(queue) < PAGE_SIZE else Rerun.objects.open().count(),
        "coverage": overview_sections(catalog_stamp),
        "scores": scoreboard(catalog_stamp),
        "ended": _ENDED.page(request.GET.get("page"), id__lt=_before(request)),
    }
    return render(request, "reruns/overview.html", context)


def _before(request: HttpRequest) -> UUID | None:
    if "before" not in request.GET:
        return None
    try:
        return UUID(request.GET["before"])
    except ValueError:
        raise Refusal("“before” must be a rerun's id.", status=400) from None


@require_safe
@cacheable
def rerun_page(request: HttpRequest, rerun_id: UUID) -> HttpResponse:
    run_id = Rerun.objects.filter(pk=rerun_id).values_list("run", flat=True).first()
    if not run_id:
        raise Http404("No rerun has this id.")
    depends_on(request, run_scope(run_id))
    rerun = Rerun.objects.with_claims().select_related("result").get(pk=rerun_id)
    if rerun.run.submitter_id:
        # The page then reads the log of decisions, which renews no stamp.
        do_not_cache(request)
    is_finished = rerun.state == State.FINISHED
    if not is_finished:
        do_not_cache(request)

    context = {
        "rerun": rerun,
        "run": rerun.run,
        "verdict": rerun.verdict,
        "progress": progress_of(rerun) if rerun.is_open else "",
        "evidence": evidence_of(rerun) if is_finished else None,
    }
    return render(request, "reruns/rerun.html", context)


@require_safe
def signed_result(request: HttpRequest, rerun_id: UUID) -> HttpResponse:
    if is_log_taken_down(rerun_id):
        raise Refusal("This result holds a log that has been taken down.", status=410)
    signed = get_object_or_404(SignedResult, pk=rerun_id)
    headers = {"Content-Disposition": f'attachment; filename="{rerun_id}.result.json"'}
    return HttpResponse(signed.text, "application/json", headers=headers)


@require_safe
def poll(request: HttpRequest, run_id: UUID) -> HttpResponse:
    """Answer 204 while the status is as `seen`. Then lead to the run's page, since its level may have changed."""
    still_open = open_rerun_of(run_id)
    if still_open and still_open.fingerprint == request.GET.get("seen"):
        return HttpResponse(status=204)
    return redirect(url_for("run", run_id, fragment="reruns"))


@require_POST
def ask(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(str(run_id))
    return _write_and_show_section(request, run, lambda: request_rerun(run=run, user=member(request)))


@require_POST
def withdraw(request: HttpRequest, rerun_id: UUID) -> HttpResponse:
    rerun = get_object_or_404(Rerun, pk=rerun_id)
    return _write_and_show_section(request, rerun.run, lambda: withdraw_request(rerun=rerun, user=member(request)))


def _write_and_show_section(request: HttpRequest, run: Run, write: Callable[[], object]) -> HttpResponse:
    """Make a signed-in user's change, and show the section: alone to htmx, and otherwise on the run's page."""
    section_url = url_for("run", run.pk, fragment="reruns")
    if not request.user.is_authenticated:
        return sign_in_first(request, section_url)
    try:
        write()
    except Refusal as refusal:
        if not is_htmx(request):
            raise
        # htmx is set to show a 409 or a 429, but would drop a 403.
        status = 429 if refusal.retry_after else 409
        return _render_section(request, run, refusal=str(refusal), status=status)
    if is_htmx(request):
        return _render_section(request, run)
    return redirect(section_url)


def _render_section(request: HttpRequest, run: Run, *, refusal: str = "", status: int = 200) -> HttpResponse:
    section = section_of(request, run, needed_files(run))
    section.refusal = refusal
    return render(request, "reruns/section.html", {"run": run, "section": section}, status=status)
