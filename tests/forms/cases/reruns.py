"""Requests for reruns, and the admin's forms for a new runner."""

from accounts.models import Decision
from reruns.models import Invitation, Rerun
from reruns.requesting import request_rerun
from runs.models import Artifact
from tests.forms.cases.case import Case, case, fewer, form_on, signed_in
from tests.records import make_user
from tests.reruns.fleet import make_runner, publish_claim
from tests.reruns.unreferenced import CODE, publish_unreferenced


@case("runs/<uuid:run_id>/reruns")
def ask_for_a_rerun(browser):
    signed_in(browser)
    make_runner()
    form = form_on(browser, publish_claim().get_absolute_url(), "/reruns")
    return Case(form, "Cancel my request", Rerun.objects.count)


@case("runs/<uuid:run_id>/reruns")
def join_a_rerun_request(browser):
    signed_in(browser)
    make_runner()
    rerun = request_rerun(run=publish_claim(), user=make_user("grace"))
    form = form_on(browser, rerun.run.get_absolute_url(), "/reruns")
    return Case(form, "Cancel my request", rerun.requesters.count)


@case("reruns/<uuid:rerun_id>/withdraw")
def withdraw_a_rerun_request(browser):
    make_runner()
    rerun = request_rerun(run=publish_claim(), user=signed_in(browser))
    form = form_on(browser, rerun.run.get_absolute_url(), "/withdraw")
    return Case(form, "Request a rerun", fewer(Rerun.objects.open()))


@case("runs/<uuid:run_id>/supply")
def supply_a_missing_file(browser):
    signed_in(browser)
    run = publish_unreferenced(holds_source=False)
    form = form_on(browser, f"/runs/{run.pk}/supply", file=CODE.encode())
    return Case(form, "Get the code", Artifact.objects.count)


@case("admin/reruns/runner/add/")
def register_a_runner(browser):
    signed_in(browser, is_staff=True, is_superuser=True)
    typed = {"name": "box", "operator": "Lab", "public_key": "ab" * 32, "hardware": "nvidia-h200", "reason": "Ours"}
    form = form_on(browser, "/admin/reruns/runner/add/", **typed)
    return Case(form, "Revoke", Decision.objects.count)


@case("admin/reruns/invitation/add/")
def invite_a_runner(browser):
    signed_in(browser, is_staff=True, is_superuser=True)
    form = form_on(browser, "/admin/reruns/invitation/add/", operator="Lab", reason="Known to us")
    return Case(form, "#kij_", Invitation.objects.count)
