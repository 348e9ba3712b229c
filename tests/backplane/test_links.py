"""`url_for` and `{% url %}` against Django's own, on every route of the site."""

from unittest.mock import patch

import pytest
from django.template import Context, Engine, Template
from django.urls import NoReverseMatch, get_resolver, reverse
from hypothesis import given
from hypothesis import strategies as st

from backplane.links import absolute, url_for

RUN_ID = "01890a5d-ac96-774b-bcce-b302099a8057"
AWKWARD = ["", "/", "//host", "a/b", "a b", "é", "50%", "%s", "a?b#c", "a&b='c'", '"<b>', "a\n", "..", "a:b@c~", "+"]
ARGUMENT = st.one_of(
    st.sampled_from(AWKWARD),
    st.from_regex(r"[a-z0-9][a-z0-9._-]{0,8}", fullmatch=True),
    st.text(max_size=5),
    st.integers(),
    st.uuids(),
    st.none(),
)


def route_names():
    resolver = get_resolver()
    _, api_resolver = resolver.namespace_dict["api"]
    pages = [name for name in resolver.reverse_dict if isinstance(name, str)]
    api = [f"api:{name}" for name in api_resolver.reverse_dict if isinstance(name, str)]
    return sorted(pages + api)


def outcome(make_address, *arguments, **options):
    try:
        return make_address(*arguments, **options)
    except NoReverseMatch:
        return NoReverseMatch


@given(arguments=st.lists(ARGUMENT, max_size=3))
def test_every_route_has_the_address_that_reverse_gives(arguments):
    for name in [*route_names(), "admin:index", "no such route", "no such namespace:home"]:
        assert outcome(url_for, name, *arguments) == outcome(reverse, name, args=arguments), name


@pytest.mark.parametrize("argument", AWKWARD)
def test_an_awkward_argument_is_quoted_or_refused_as_reverse_does(argument):
    for name in route_names():
        for arguments in ([argument], [RUN_ID, argument], [argument, "1"]):
            assert outcome(url_for, name, *arguments) == outcome(reverse, name, args=arguments), name


def test_a_plain_address_does_not_pay_for_reverse():
    with patch("backplane.links.reverse", side_effect=AssertionError):
        assert url_for("home") == "/"
        assert url_for("citation", RUN_ID, "bib") == f"/runs/{RUN_ID}/cite.bib"
        assert url_for("api:get_run", RUN_ID) == f"/api/v1/runs/{RUN_ID}"
        assert url_for("artifact", "sha256:00ff") == "/artifacts/sha256:00ff"
        assert Template("{% url 'note' 7 %}").render(Context()) == "/notes/7"


@pytest.mark.parametrize("query", [{}, {"run": []}, {"run": ["a", "b"]}, {"q": "a b&c=é/", "page": 2}])
def test_a_query_and_a_fragment_are_written_as_reverse_writes_them(query):
    assert url_for("compare", query=query, fragment="top") == reverse("compare", query=query, fragment="top")


@pytest.mark.parametrize("value", ["softmax", *AWKWARD])
@pytest.mark.parametrize(
    "source",
    [
        "{% url 'operation' value %}",
        "{% url 'operation' slug=value %}",
        "{% url 'operation' value as address %}[{{ address }}]",
        "{% url 'api:get_operation' value %}",
        "{% url 'admin:runs_run_change' value %}",
        "{% autoescape off %}{% url 'docs_page' value %}{% endautoescape %}",
    ],
)
def test_the_tag_renders_what_djangos_does(source, value):
    ours = Template(source)
    djangos = Engine().from_string(source)
    assert outcome(ours.render, Context({"value": value})) == outcome(djangos.render, Context({"value": value}))


def test_an_absolute_address_starts_with_the_sites(settings):
    settings.SITE_URL = "https://kernels.example"
    assert absolute("/gpus") == "https://kernels.example/gpus"
    assert Template("{{ '/gpus'|absolute }}").render(Context()) == "https://kernels.example/gpus"
