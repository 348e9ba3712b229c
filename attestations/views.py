from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from accounts.member import member, staff_may
from accounts.visitors import is_htmx
from attestations import notes
from attestations.composer import Composer
from attestations.forms import AttestationForm, FlagForm, MeasuredAttestationForm, PostForm, ReplyForm
from attestations.models import Note, Report
from attestations.reading import Thread, place_of_reply, place_of_thread, replies_to, thread_start
from attestations.reports import file_report
from attestations.section import attestation_composer, note_list, report_composer, worded_thread
from backplane.paging import FIRST
from backplane.stamps import cacheable, depends_on
from runs.lookup import run_or_404


def composes(view: Any) -> Any:
    """For a view that hands its request to `Composer.serve`, which makes the CSRF check."""
    return csrf_exempt(require_http_methods(["GET", "HEAD", "POST"])(view))


@require_safe
@cacheable
def older_notes(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    depends_on(request, run.scope)
    return render(request, "attestations/notes.html", {"run": run})


@require_safe
def replies(request: HttpRequest, pk: int) -> HttpResponse:
    note = thread_start(pk)
    page = replies_to(note, request.GET.get("page"))
    worded = worded_thread(Thread(note, page.items, len(page.items)), note.run, request.user.pk)
    return render(request, "attestations/replies.html", {"run": note.run, "note": worded, "page": page})


@require_safe
def note_link(request: HttpRequest, pk: int) -> HttpResponse:
    return redirect(_address_of(get_object_or_404(Note, pk=pk)))


@require_safe
def note_samples(request: HttpRequest, pk: int) -> HttpResponse:
    return JsonResponse({"samplesNs": get_object_or_404(Note.objects.visible(), pk=pk).samples_ns})


@composes
def attest(request: HttpRequest, reference: str) -> HttpResponse:
    composer = attestation_composer(run := run_or_404(reference))

    def post(typed: dict[str, Any]) -> HttpResponse:
        note = notes.post_attestation(run=run, author=member(request), confirmed="confirm" in request.POST, **typed)
        return _done(request, note, "Your note is posted.", again=composer)

    return composer.serve(request, post)


@composes
def reply(request: HttpRequest, pk: int) -> HttpResponse:
    parent = _note(request, pk)

    def post(typed: dict[str, Any]) -> HttpResponse:
        return _done(request, notes.post_reply(parent=parent, author=member(request), **typed), "Your reply is posted.")

    return _composer(parent, "reply", "Reply to a note", "Post reply", ReplyForm, previews=True).serve(request, post)


@composes
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    note = _own_note(request, pk)
    form: type[PostForm] = MeasuredAttestationForm if note.spread or note.environment else AttestationForm
    initial = {name: getattr(note, name) for name in notes.TYPED} if note.is_visible else {}

    def post(typed: dict[str, Any]) -> HttpResponse:
        notes.edit_note(note=note, author=member(request), confirmed="confirm" in request.POST, **typed)
        return _done(request, note, "Your changes are saved.")

    details = {"previews": True, "initial": initial, "hint": "The note will be marked as edited."}
    composer = _composer(note, "edit", "Edit your note", "Save", ReplyForm if note.parent_id else form, **details)
    return composer.serve(request, post)


@composes
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    note = _own_note(request, pk)

    def post(_: dict[str, Any]) -> HttpResponse:
        return _done(request, notes.withdraw_note(note=note, author=member(request)), "Your note is withdrawn.")

    hint = "The note will leave the page and the tally for good. Replies to it stay."
    return _composer(note, "withdraw", "Withdraw your note", "Withdraw", PostForm, hint=hint).serve(request, post)


@composes
def flag(request: HttpRequest, pk: int) -> HttpResponse:
    note = _note(request, pk)

    def post(typed: dict[str, Any]) -> HttpResponse:
        notes.flag_note(note=note, user=member(request), **typed)
        return _done(request, note, "Thank you. A moderator will look at this note.")

    hint = "Only moderators see a flag and who raised it."
    return _composer(note, "flag", "Flag a note", "Flag", FlagForm, hint=hint, private=True).serve(request, post)


@composes
def report(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)

    def post(typed: dict[str, Any]) -> HttpResponse:
        filed = file_report(run=run, reporter=member(request), **typed)
        return render(request, "attestations/receipt.html", {"report": filed}) if is_htmx(request) else redirect(filed)

    return report_composer(run).serve(request, post)


@require_safe
@login_required
def report_status(request: HttpRequest, reference: str) -> HttpResponse:
    moderates = staff_may(request, "attestations.change_report")
    readable = Report.objects.all() if moderates else member(request).reports.all()
    return render(
        request, "attestations/report.html", {"report": get_object_or_404(readable, reference=reference.upper())}
    )


def _note(request: HttpRequest, pk: int) -> Note:
    """A form may outlive its note. What it sends is then refused beside the typed text, not with a 404."""
    note = get_object_or_404(Note.objects.select_related("author"), pk=pk)
    if request.method != "POST" and not note.is_visible:
        raise Http404
    return note


def _own_note(request: HttpRequest, pk: int) -> Note:
    note = _note(request, pk)
    if request.user.is_authenticated and note.author_id != request.user.pk:
        raise PermissionDenied
    return note


def _composer(note: Note, action: str, title: str, button: str, form: type[PostForm], **details: Any) -> Composer:
    url = f"{note.get_absolute_url()}/{action}"
    return Composer(note.run, url, f"{action}-{note.pk}", title, button, form, about=note, **details)


def _address_of(note: Note) -> str:
    if note.parent_id and (place := place_of_reply(note)):
        return f"/notes/{note.parent_id}/replies?page={place}#note-{note.pk}"
    place = place_of_thread(note)
    page = "" if place == FIRST else f"/notes?notes={place}"
    return f"/runs/{note.run_id}{page}#note-{note.pk}"


def _done(request: HttpRequest, note: Note, message: str, again: Composer | None = None) -> HttpResponse:
    """In place, the message takes the form's place and the list is drawn anew. Other open forms keep their text."""
    if not is_htmx(request):
        messages.success(request, message)
        return redirect(_address_of(note))
    form = again and again.html(request, again.form(name=again.name), notice=message, has_draft=False)
    context = note_list(request, note.run, place_of_thread(note)) | {"message": message, "form": form, "oob": True}
    return render(request, "attestations/done.html", context)
