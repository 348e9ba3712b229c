"""Pages of notes and reports, and the forms that post them.

Each form's view is exempt from the CSRF middleware, because `Composer.serve` makes that check.
"""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe

from accounts.member import member, staff_may
from accounts.visitors import is_htmx, require_safe_or_post
from attestations import composers, notes
from attestations.composer import Composer
from attestations.display import note_list_context, shown_thread
from attestations.models import Note, Report
from attestations.reports import file_report
from attestations.threads import Thread, place_of_thread, replies_to, thread_start_or_404, url_showing
from backplane.stamps import cacheable, depends_on
from runs.lookup import run_or_404


@require_safe
@cacheable
def older_notes(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    depends_on(request, run.scope)
    return render(request, "attestations/notes.html", {"run": run})


@require_safe
def replies(request: HttpRequest, pk: int) -> HttpResponse:
    note = thread_start_or_404(pk)
    page = replies_to(note, request.GET.get("page"))
    thread = Thread(note, page.items, reply_count=len(page.items))
    context = {"run": note.run, "thread": shown_thread(thread, note.run, request.user.pk), "page": page}
    return render(request, "attestations/replies.html", context)


@require_safe
def note_link(request: HttpRequest, pk: int) -> HttpResponse:
    note = get_object_or_404(Note, pk=pk)
    return redirect(url_showing(note))


@require_safe
def note_samples(request: HttpRequest, pk: int) -> HttpResponse:
    note = get_object_or_404(Note.objects.visible(), pk=pk)
    return JsonResponse({"samplesNs": note.samples_ns})


@csrf_exempt
@require_safe_or_post
def attest(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    composer = composers.attestation_composer(run)

    def write(typed: dict[str, Any]) -> HttpResponse:
        note = notes.post_attestation(run=run, author=member(request), confirmed="confirm" in request.POST, **typed)
        return _done(request, note, "Your note is posted.", next_form=composer)

    return composer.serve(request, write)


@csrf_exempt
@require_safe_or_post
def reply(request: HttpRequest, pk: int) -> HttpResponse:
    parent = _note_or_404(request, pk)

    def write(typed: dict[str, Any]) -> HttpResponse:
        note = notes.post_reply(parent=parent, author=member(request), body=typed["body"])
        return _done(request, note, "Your reply is posted.")

    return composers.reply_composer(parent).serve(request, write)


@csrf_exempt
@require_safe_or_post
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    note = _own_note_or_404(request, pk)

    def write(typed: dict[str, Any]) -> HttpResponse:
        notes.edit_note(note=note, author=member(request), confirmed="confirm" in request.POST, **typed)
        return _done(request, note, "Your changes are saved.")

    return composers.edit_composer(note).serve(request, write)


@csrf_exempt
@require_safe_or_post
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    note = _own_note_or_404(request, pk)

    def write(_typed: dict[str, Any]) -> HttpResponse:
        notes.withdraw_note(note=note, author=member(request))
        return _done(request, note, "Your note is withdrawn.")

    return composers.withdrawal_composer(note).serve(request, write)


@csrf_exempt
@require_safe_or_post
def flag(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note_or_404(request, pk)

    def write(typed: dict[str, Any]) -> HttpResponse:
        notes.flag_note(note=note, user=member(request), reason=typed["reason"])
        return _done(request, note, "Thank you. A moderator will look at this note.")

    return composers.flag_composer(note).serve(request, write)


@csrf_exempt
@require_safe_or_post
def report(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)

    def write(typed: dict[str, Any]) -> HttpResponse:
        filed = file_report(run=run, reporter=member(request), **typed)
        if is_htmx(request):
            return render(request, "attestations/receipt.html", {"report": filed})
        return redirect(filed)

    return composers.report_composer(run).serve(request, write)


@require_safe
@login_required
def report_status(request: HttpRequest, reference: str) -> HttpResponse:
    is_moderator = staff_may(request, "attestations.change_report")
    readable = Report.objects.all() if is_moderator else member(request).reports.all()
    filed = get_object_or_404(readable, reference=reference.upper())
    return render(request, "attestations/report.html", {"report": filed})


def _note_or_404(request: HttpRequest, pk: int) -> Note:
    """A note can be withdrawn while a form about it is open. A post is then refused beside its text, not with a 404."""
    note = get_object_or_404(Note.objects.select_related("author"), pk=pk)
    if request.method != "POST" and not note.is_visible:
        raise Http404
    return note


def _own_note_or_404(request: HttpRequest, pk: int) -> Note:
    """A signed-out visitor gets through, since they may be its author. They will be asked to sign in."""
    note = _note_or_404(request, pk)
    if request.user.is_authenticated and note.author_id != request.user.pk:
        raise PermissionDenied
    return note


def _done(request: HttpRequest, note: Note, message: str, next_form: Composer | None = None) -> HttpResponse:
    """With htmx, the message or `next_form` replaces the form, and the list is drawn again around other open forms."""
    if not is_htmx(request):
        messages.success(request, message)
        return redirect(url_showing(note))

    context = note_list_context(request, note.run, place_of_thread(note))
    context["out_of_band"] = True
    context["message"] = message
    context["form"] = next_form.blank_html(request, notice=message) if next_form else None
    return render(request, "attestations/done.html", context)
