"""Requests for reruns, and the admin's forms for a new runner."""

from accounts.models import Decision
from reruns.models import Invitation, Rerun
from reruns.requesting import request_rerun
from tests.forms.cases.case import Case, case, fewer, form_on, signed_in
from tests.records import make_user
from tests.reruns.fleet import make_runner, publish_claim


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
