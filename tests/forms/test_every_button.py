"""An address can take several forms, and a form can have several buttons. Each needs a case that sends it twice."""

from urllib.parse import urlsplit

import pytest
from django.core import mail
from django.db import transaction
from django.test import Client
from django.urls import resolve

from tests.forms.cases import CASES
from tests.forms.filling import forms_on, new_browser


def press_of(form, button):
    """A form's buttons with no name all send the same, so the last stands for them."""
    route = resolve(urlsplit(form.action).path).route
    word = button.name or [other.label for other in form.buttons if not other.name][-1]
    return route, word, "csrfmiddlewaretoken" in form.names


@pytest.mark.django_db
@pytest.mark.one_setup
def test_every_button_that_a_case_comes_across_is_pressed_by_one(github, monkeypatch):
    seen, pressed, request = set(), set(), Client.request

    def watched(client, **details):
        page = request(client, **details)
        seen.update(press_of(form, button) for form in forms_on(page) for button in form.buttons)
        return page

    monkeypatch.setattr(Client, "request", watched)
    for _, prepare in CASES.values():
        with transaction.atomic():
            browser = new_browser()
            browser.github = github
            form = prepare(browser).form
            pressed.add(press_of(form, form.pressed))
            answer = form.send(browser)
            if answer.status_code == 302 and not urlsplit(answer.url).netloc:
                browser.get(answer.url, follow=True)
            transaction.set_rollback(True)
        mail.outbox.clear()
    assert sorted(seen - pressed) == []
