"""Templates follow the layers that pyproject.toml sets for imports.

An app may use tags, filters and templates only of itself and of the apps below it. A template outside the apps'
folders, such as base.html, is shared: whatever it uses counts as used by each app that includes or extends it.
"""

import re
import tomllib
from pathlib import Path

import pytest
from django.template import Engine
from django.template.base import Lexer, TokenType

ROOT = Path(__file__).parents[1]
# These hold our versions of django-allauth's pages.
FOLDERS_OF_ACCOUNTS = ("account", "allauth", "mfa", "socialaccount")
QUOTED_FILE_NAME = re.compile(r"""["']([\w/]+\.\w+)["']""")


def read_layers():
    """Each app, with the apps that it may use."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    (layers,) = [contract["layers"] for contract in contracts if contract["name"] == "Imports point one way"]
    usable = {}
    below = set()
    for layer in reversed(layers):
        apps = layer.split(" | ")
        for app in apps:
            usable[app] = {app, *below}
        below.update(apps)
    return usable


USABLE = read_layers()


def app_of_template(name):
    """None for a shared template."""
    folder = name.split("/")[0]
    if folder in FOLDERS_OF_ACCOUNTS:
        return "accounts"
    return folder if folder in USABLE else None


def libraries_used_by(text):
    """The modules whose tags it loads, and those built into every template whose tags or filters it uses."""
    engine = Engine.get_default()
    for token in Lexer(text).tokenize():
        if token.token_type not in (TokenType.BLOCK, TokenType.VAR):
            continue
        first_word, *other_words = token.contents.split()
        tag = first_word if token.token_type == TokenType.BLOCK else None
        if tag == "load":
            yield from (engine.libraries[word] for word in other_words if word in engine.libraries)
        filters = set(re.findall(r"\|\s*(\w+)", token.contents))
        for module, library in zip(engine.builtins, engine.template_builtins, strict=True):
            if tag in library.tags or filters & library.filters.keys():
                yield module


def uses_of(name, text, templates, seen=()):
    """Pairs of an app and the thing of its that is used, here or in the shared templates that are named here."""
    if not name.endswith(".py"):
        for module in libraries_used_by(text):
            yield module.split(".")[0], module
    for other in QUOTED_FILE_NAME.findall(text):
        if other not in templates or other in seen:
            continue
        if app_of_template(other):
            yield app_of_template(other), other
        else:
            for app, thing in uses_of(other, templates[other], templates, (*seen, other)):
                yield app, f"{thing} through {other}"


def breaches(templates, modules):
    found = set()
    for name, text in (templates | modules).items():
        owner = app_of_template(name)
        if not owner:
            continue
        for app, thing in uses_of(name, text, templates):
            if app in USABLE and app not in USABLE[owner]:
                found.add(f"{name} uses {thing}")
    return sorted(found)


def texts_of(paths, folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths if path.is_file()}


def test_no_app_uses_the_tags_or_templates_of_an_app_above_it():
    templates = texts_of((ROOT / "templates").rglob("*"), ROOT / "templates")
    modules = {}
    for app in USABLE:
        modules |= texts_of((ROOT / app).rglob("*.py"), ROOT)
    assert "catalog/run.html" in templates
    assert breaches(templates, modules) == []


@pytest.mark.parametrize(
    ("name", "text", "used"),
    [
        ("reruns/a.html", "{% load static catalog_tags %}", "catalog.templatetags.catalog_tags"),
        ("submissions/a.html", "{% load attestation_tags %}", "attestations.templatetags.attestation_tags"),
        ("reruns/a.html", '{% include "catalog/b.html" %}', "catalog/b.html"),
        ("reruns/a.html", '{% extends "shared.html" %}', "catalog/b.html through shared.html"),
        ("account/a.html", "{{ run.value|figure }}", "runs.templatetags.figures"),
        ("reruns/views.py", 'render(request, "catalog/b.html")', "catalog/b.html"),
    ],
)
def test_a_breach_is_found(name, text, used):
    templates = {"catalog/b.html": "", "shared.html": '{% include "catalog/b.html" %}', name: text}
    assert breaches(templates, {}) == [f"{name} uses {used}"]
