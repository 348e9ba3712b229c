"""Forms as a browser without JavaScript reads and sends them."""

import copy
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from html.parser import HTMLParser
from threading import Barrier
from urllib.parse import urldefrag, urljoin, urlsplit

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test import Client


@dataclass
class Button:
    name: str
    label: str = ""


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)
    names: set = field(default_factory=set)
    buttons: list = field(default_factory=list)

    @property
    def pressed(self):
        """The button whose name is among the values, or else the first."""
        named = [button for button in self.buttons if button.name in self.values]
        return (named or self.buttons)[0]

    def send(self, client, **options):
        """A value of bytes is sent as a file."""
        data = {
            name: SimpleUploadedFile("runs.jsonl", value) if isinstance(value, bytes) else value
            for name, value in self.values.items()
        }
        return client.post(self.action, data, **options)


class FormReader(HTMLParser):
    """Collects a page's POST forms, each with the values that it would send untouched."""

    # A browser sends these only once someone has chosen them.
    UNSET_INPUTS = ("radio", "checkbox", "submit", "file")

    def __init__(self, url):
        super().__init__()
        self.url = url
        self.forms = []
        # The form and the button whose end tags are still to come.
        self.form = None
        self.button = None
        # An option belongs to the field that was named last.
        self.latest_name = None
        # A button can lie outside its form, and even before it.
        self.buttons_by_form_id = defaultdict(list)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "button" and attributes.get("type") != "button":
            self.button = self.read_button(attributes)
        elif tag == "input" and attributes.get("type") == "submit":
            button = self.read_button(attributes)
            button.label = attributes.get("value", "")

        if tag == "form" and attributes.get("method", "").lower() == "post":
            self.read_form(attributes)
        elif self.form and tag == "option":
            self.form.values.setdefault(self.latest_name, attributes.get("value"))
        elif self.form and attributes.get("name"):
            self.read_field(tag, attributes)

    def read_form(self, attributes):
        action = urljoin(self.url, attributes.get("action") or "")
        self.form = Form(urldefrag(action).url)
        self.forms.append(self.form)
        if attributes.get("id"):
            self.form.buttons = self.buttons_by_form_id[attributes["id"]]

    def read_field(self, tag, attributes):
        name = attributes["name"]
        self.form.names.add(name)
        self.latest_name = name
        if tag == "input" and attributes.get("type") not in self.UNSET_INPUTS:
            self.form.values[name] = attributes.get("value") or ""

    def read_button(self, attributes):
        button = Button(attributes.get("name", ""))
        if attributes.get("form"):
            self.buttons_by_form_id[attributes["form"]].append(button)
        elif self.form:
            self.form.buttons.append(button)
        return button

    def handle_data(self, data):
        if self.button:
            self.button.label = " ".join(f"{self.button.label} {data}".split())

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        elif tag == "button":
            self.button = None


def new_browser(user=None):
    client = Client(enforce_csrf_checks=True, raise_request_exception=False)
    if user:
        client.force_login(user)
    return client


def address_of(page):
    path = page.request["PATH_INFO"]
    query = page.request.get("QUERY_STRING")
    return f"{path}?{query}" if query else path


def forms_on(page):
    reader = FormReader(address_of(page))
    reader.feed(page.text)
    return reader.forms


def fill(page, to="", **typed):
    """The first form on the page that has these fields and buttons, and whose address ends in `to`."""
    assert page.status_code == 200
    forms = forms_on(page)
    fitting = [form for form in forms if typed.keys() <= form.names and urlsplit(form.action).path.endswith(to)]
    assert fitting, f"No such form on {address_of(page)}, which has {forms}"
    form = fitting[0]
    form.values.update(typed)
    return form


def submit(client, page, to="", **typed):
    """Gives the page on which the browser comes to rest. `page` may be an address."""
    if isinstance(page, str):
        page = client.get(page, follow=True)
    return fill(page, to, **typed).send(client, follow=True)


def twin_of(client):
    """A second client with the same cookies, as for a second click in one browser."""
    twin = new_browser()
    twin.cookies = copy.deepcopy(client.cookies)
    return twin


def send_at_once(form, clients):
    start = Barrier(len(clients))

    def send(client):
        start.wait()
        try:
            return form.send(client)
        finally:
            connection.close()

    with ThreadPoolExecutor(len(clients)) as pool:
        return list(pool.map(send, clients))
