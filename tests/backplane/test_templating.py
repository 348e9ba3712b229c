"""Indentation and partials change nothing that a page shows."""

import pytest
from django.template import Context, Engine, TemplateDoesNotExist

PARTIALS = {
    "name.html": "{{ name }}",
    "assigns.html": '{% firstof "inner" as name %}{{ name }}',
    "cycles.html": '{% cycle "a" "b" %}',
    "changes.html": "{% ifchanged %}{{ name }}{% endifchanged %}",
    "frame.html": "[{% block body %}empty{% endblock %}]",
    "framed.html": '{% extends "frame.html" %}{% block body %}{{ name }}{% endblock %}',
    "countdown.html": '{{ n }}{% if n %}{% include "countdown.html" with n=n|add:-1 %}{% endif %}',
}


def engine(builtins):
    return Engine(loaders=[("django.template.loaders.locmem.Loader", PARTIALS)], builtins=builtins)


@pytest.mark.parametrize(
    "code",
    [
        '{% include "name.html" %}',
        '{% include "name.html" with name=other %} {{ name }}',
        '{% include "name.html" only %}',
        '{% include "NAME.HTML"|lower %}',
        "{% for partial in partials %}{% include partial %}{% endfor %}",
        '{% autoescape off %}{% include "name.html" %}{% endautoescape %}',
        '{% include "assigns.html" %} {{ name }}',
        '{% for _ in "123" %}{% include "cycles.html" %}{% endfor %}',
        '{% include "changes.html" %}{% include "changes.html" %}',
        '{% include "framed.html" %}{% include "framed.html" with name=other %}',
        '{% extends "frame.html" %}{% block body %}{% include "frame.html" %}{% endblock %}',
        '{% include "countdown.html" with n=3 %}',
    ],
)
def test_include_gives_what_djangos_own_tag_gives(code):
    ours = engine(["backplane.templatetags.includes"]).from_string(code)
    djangos = engine([]).from_string(code)
    for name in ("<first>", "second"):
        values = {"name": name, "other": "other", "partials": ["name.html", "cycles.html"]}
        assert ours.render(Context(dict(values))) == djangos.render(Context(dict(values)))


def test_a_missing_partial_is_an_error():
    page = engine(["backplane.templatetags.includes"]).from_string('{% include "absent.html" %}')
    with pytest.raises(TemplateDoesNotExist, match="absent"):
        page.render(Context())


def loaded(folder, name, text):
    (folder / name).write_text(text)
    loader_engine = Engine(dirs=[folder], loaders=["backplane.templating.UnindentingLoader"])
    return loader_engine.render_to_string(name, {"value": "\n  kept"})


def test_indentation_is_dropped_and_line_breaks_stay(tmp_path):
    assert loaded(tmp_path, "page.html", "<p>\n  one  two\n    {{ value }}\n</p>") == "<p>\none  two\n\n  kept\n</p>"


@pytest.mark.parametrize("tag", ["pre", "textarea"])
def test_indentation_stays_where_a_browser_shows_it(tmp_path, tag):
    element = f'<{tag} id="code">if x:\n    y</{tag}>'
    assert loaded(tmp_path, "page.html", f"  {element}\n  <hr>\n  {element}") == f"{element}\n<hr>\n{element}"


def test_a_plain_text_template_keeps_its_indentation(tmp_path):
    assert loaded(tmp_path, "mail.txt", "Run:\n    make") == "Run:\n    make"
