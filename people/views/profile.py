"""A person's public page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from accounts.models import User
from attestations.models import Note
from people.lists import pages_of, with_run_titles


@require_safe
def profile(request: HttpRequest, username: str) -> HttpResponse:
    # This leaves out sign-ups that are not confirmed yet, and deleted accounts, which have no address.
    people = User.objects.filter(emailaddress__verified=True, emailaddress__primary=True)
    person = people.filter(username=username).first()
    if not person:
        # There may be several: signing up refuses a name that differs only in case, but `createsuperuser` does not.
        in_another_case = people.filter(username__iexact=username)
        return redirect(get_object_or_404(in_another_case[:1]))

    notes = Note.objects.visible().filter(author=person)
    runs = person.runs.all()
    lists = pages_of(
        request,
        notes=with_run_titles(notes).defer("samples_ns").order_by("-pk"),
        runs=with_run_titles(runs, prefix="").order_by("-pk"),
    )
    context = {"person": person, "note_count": notes.count(), "run_count": runs.count(), **lists}
    return render(request, "people/profile.html", context)
