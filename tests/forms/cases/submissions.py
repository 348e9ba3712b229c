"""Submitting results, and correcting one's own runs."""

from accounts.models import Decision
from runs.models import Run
from submissions.models import Submission
from tests.forms.cases.case import Case, case, fewer, form_on, signed_in
from tests.forms.filling import fill
from tests.records import make_bundle, make_run
from tests.submissions.drafts import make_submission, text_of


@case("submit")
def preview_an_upload(browser):
    signed_in(browser)
    form = form_on(browser, "/submit", files=text_of(make_bundle()).encode())
    return Case(form, "1 run to publish", Submission.objects.count)


def previewed_draft(browser):
    preview_an_upload(browser).form.send(browser)
    return Submission.objects.get()


@case("submissions/<uuid:id>")
def preview_a_submission_again(browser):
    form = form_on(browser, previewed_draft(browser).get_absolute_url(), note="Mine")
    return Case(form, "1 run to publish", Submission.objects.filter(note="Mine").count)


@case("submissions/<uuid:id>")
def send_a_submission(browser):
    draft = previewed_draft(browser)
    form = form_on(browser, draft.get_absolute_url(), send="")
    return Case(form, "The decision comes by mail.", Submission.objects.filter(state="waiting").count)


@case("submissions/<uuid:id>/withdraw")
def discard_a_draft_submission(browser):
    draft = previewed_draft(browser)
    form = form_on(browser, draft.get_absolute_url(), "/withdraw")
    return Case(form, "Submit results", fewer(Submission.objects))


@case("submissions/<uuid:id>/withdraw")
def withdraw_a_submission(browser):
    submission = make_submission(signed_in(browser), make_bundle())
    form = form_on(browser, submission.get_absolute_url(), "/withdraw")
    return Case(form, "Withdrawn", Submission.objects.filter(state="withdrawn").count)


@case("runs/<str:reference>/correct")
def retract_ones_own_run(browser):
    run = make_run(submitter=signed_in(browser))
    form = form_on(browser, f"/runs/{run.pk}/correct", reason="My timer")
    return Case(form, "My timer", Decision.objects.count)


@case("runs/<str:reference>/correct")
def choose_a_successor(browser):
    user = signed_in(browser)
    old = make_run(submitter=user)
    new = make_run(ns=2_000_000, observed="2026-06-02T00:00:00Z", submitter=user)
    form = form_on(browser, f"/runs/{old.pk}/correct", by=new.pk)
    return Case(form, "Supersede it", Run.objects.exclude(superseded_by=None).count, effects=0)


@case("runs/<str:reference>/correct")
def supersede_ones_own_run(browser):
    form = fill(choose_a_successor(browser).form.send(browser), confirmed="true")
    return Case(form, "Superseded", Run.objects.exclude(superseded_by=None).count)


@case("runs/<str:reference>/correct")
def undo_ones_own_supersession(browser):
    superseding = supersede_ones_own_run(browser).form
    superseding.send(browser)
    form = form_on(browser, superseding.action, undo="true")
    return Case(form, 'data-standing="repeat', Run.objects.filter(superseded_by=None).count)
