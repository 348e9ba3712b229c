import pytest

from tests.records import make_run

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("path", ["/search", "/api/v1/search"])
def test_repeated_queries_are_read_as_one(client, path):
    make_run(size=64), make_run(size=128)
    assert "n = 64" in client.get(f"{path}?q=norm&q=64").text
    assert "n = 128" in client.get(f"{path}?q=128&q=norm").text
    assert "n = 64" in client.get(f"{path}?q=64&q=norm").text
    assert "n = 128" in client.get(f"{path}?q=norm&q=128").text


@pytest.mark.parametrize("path", ["/search", "/search/suggestions", "/api/v1/search"])
@pytest.mark.parametrize(
    "text", ["", "?", "行列積", "gpu:", 'author:"', "x" * 20_000, "ﷺ" * 290, "gpu:a " * 50], ids=len
)
def test_empty_huge_and_foreign_queries_get_a_page(client, path, text):
    make_run()
    reply = client.get(path, {"q": text})
    assert reply.status_code == 200
    assert not reply.cookies


@pytest.mark.parametrize("page", ["0", "-1", "two", "101", "9" * 5000], ids=len)
def test_a_bad_page_number_is_refused(client, page):
    assert "from 1 to 100" in client.get("/search", {"q": "norm", "page": page}).text
    assert client.get("/api/v1/search", {"q": "norm", "page": page}).status_code == 400


def test_a_long_query_says_that_it_was_cut(client):
    make_run()
    page = client.get("/search", {"q": "norm " * 300}).text
    assert "only its beginning was used" in page
    assert "Test norm" in page


def test_an_unknown_level_is_explained(client):
    assert "reported, reproducible, verified, replicated" in client.get("/search?q=trust:high").text


@pytest.mark.parametrize("path", ["/search", "/search/suggestions"])
def test_names_and_queries_stay_text(client, path):
    make_run("<i>kernel", operation="<i>Norm", author="<i>Ada")
    page = client.get(path, {"q": '"><i>norm'}).text
    assert "&lt;i&gt;Norm" in page
    assert "<i>" not in page


def test_suggestions_complete_the_word_being_typed(client, starter):
    assert starter.group.get_absolute_url() in client.get("/search/suggestions?q=conv2d+relu+ha").text


def test_a_suggestion_for_a_runs_id_opens_the_run(client, starter):
    assert f'href="{starter.get_absolute_url()}"' in client.get(f"/search/suggestions?q={starter.id}").text
