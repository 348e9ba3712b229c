"""Every form is sent twice at once, and then again with the cookies that its answer set.

`tests/permissions` holds that no address takes a form without a case here, and `test_every_button.py` that no
second form or button on such an address goes without one.
"""

import re
from urllib.parse import urlsplit

import pytest
from django.contrib import admin as django_admin
from django.urls import resolve

from accounts.models import Decision, Mail
from attestations.notes import flag_note
from attestations.reports import file_report
from reruns.invitations import invite_runner
from reruns.requesting import request_rerun
from runs.models import Artifact, Run
from tests.forms.cases import CASES
from tests.forms.cases.case import Case, form_on, note_by, second_factor
from tests.forms.filling import fill, new_browser, send_at_once, submit, twin_of
from tests.records import make_bundle, make_run, make_user
from tests.reruns.fleet import make_runner, publish_claim, rerun_fully
from tests.submissions.drafts import make_submission

pytestmark = pytest.mark.django_db(transaction=True)
CODE = "def kernel(): ..."


def assert_acts_once(browser, case):
    before = case.count()
    browsers = [browser, twin_of(browser)]
    answers = send_at_once(case.form, browsers)
    browsers.append(twin_of(browser))
    answers.append(case.form.send(browsers[-1]))
    assert case.count() == before + case.effects
    for each, answer in zip(browsers, answers, strict=True):
        said = words_of(each, answer)
        assert case.says in said
        assert not re.search(r'role="alert"|errorlist|class="error|does not apply', said)
    mails = list(Mail.objects.values_list("address", "subject"))
    assert len(mails) == len(set(mails))


def words_of(browser, answer):
    if answer.status_code == 302 and urlsplit(answer.url).netloc:
        return answer.url
    page = browser.get(answer.url, follow=True) if answer.status_code == 302 else answer
    assert page.status_code == 200
    return page.text


@pytest.mark.parametrize("name", CASES)
def test_a_form_acts_once_and_each_answer_says_so(name, github):
    route, prepare = CASES[name]
    browser = new_browser()
    browser.github = github
    case = prepare(browser)
    assert resolve(urlsplit(case.form.action).path).route == route
    assert_acts_once(browser, case)


def member():
    user = make_user("ada")
    second_factor(user)
    return user


def flagged_note():
    note = note_by(make_user("ada"))
    flag_note(note=note, user=make_user("grace"), reason="Spam")
    return note


def submitted_claim():
    return publish_claim(source="community", submitter=make_user("grace"))


def second_report():
    make_runner()
    run = submitted_claim()
    file_report(run=run, reporter=make_user("first"), category="other", body="Wrong")
    return file_report(run=run, reporter=make_user("ada"), category="other", body="Wrong too")


def requested_rerun():
    make_runner()
    return request_rerun(run=submitted_claim(), user=make_user("ada"))


def artifact():
    return Artifact.objects.get(digest=make_run(code=CODE).implementation.source_digest)


def superseded_run():
    run = make_run()
    Run.objects.filter(pk=run.pk).update(superseded_by=make_run(ns=2_000_000))
    return run


RECORDS = {
    "user": member,
    "note": flagged_note,
    "report": second_report,
    "rerun": requested_rerun,
    "runner": make_runner,
    "invitation": lambda: invite_runner(operator="Lab", actor=make_user("ada"), reason="Ours")[0],
    "artifact": artifact,
    "run": superseded_run,
    "source": lambda: submitted_claim().source,
    "verdict": lambda: rerun_fully(publish_claim(), make_runner(), check="failed").verdict,
    "submission": lambda: make_submission(make_user("ada"), make_bundle()),
}
# The decisions that lead to the state in which another is offered.
FIRST = {
    "user lift-suspension": ["suspend"],
    "user remove-moderator": ["appoint"],
    "note restore": ["hide"],
    "note reopen-flags": ["dismiss-flags"],
    "report reopen": ["dismiss"],
    "report reinstate": ["retract"],
    "rerun reopen": ["decline"],
    "runner resume": ["pause"],
    "runner reinstate": ["revoke"],
    "artifact restore": ["take-down"],
    "run reinstate": ["retract"],
    "source distrust": ["trust"],
    "submission reopen": ["decline"],
    "submission revoke": ["approve"],
    "submission restore": ["approve", "revoke"],
}
TYPED = {"artifact restore": {"file": CODE.encode()}}
DECISIONS = [
    f"{screen.opts.model_name} {choice.slug}"
    for screen in django_admin.site._registry.values()
    for choice in screen.choices
]


def list_of(record):
    return f"/admin/{record._meta.app_label}/{record._meta.model_name}/"


@pytest.mark.parametrize("decision", DECISIONS)
def test_a_decision_is_made_once_and_each_answer_says_so(admin, decision):
    kind, slug = decision.split()
    record, browser = RECORDS[kind](), new_browser(admin)
    for earlier in FIRST.get(decision, []):
        submit(browser, f"{list_of(record)}decide/{earlier}/?id={record.pk}", reason="At first")
    Mail.objects.all().delete()
    form = form_on(browser, f"{list_of(record)}decide/{slug}/?id={record.pk}", reason="So", **TYPED.get(decision, {}))
    logged = Decision.objects.filter(target_type=record._meta.label_lower, target_id=str(record.pk))
    assert_acts_once(browser, Case(form, ": done for ", logged.count))


def test_choosing_records_in_a_list_twice_only_asks_twice(admin):
    run, browser = make_run(), new_browser(admin)
    form = fill(browser.get(list_of(run)), action="retract", _selected_action=run.pk, index="0")
    answers = send_at_once(form, [browser, twin_of(browser)])
    assert [answer.url for answer in answers] == [f"{list_of(run)}decide/retract/?id={run.pk}"] * 2
    assert not Decision.objects.exists()
