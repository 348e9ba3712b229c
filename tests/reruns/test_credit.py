import pytest

from reruns.fleet import operators_of, registered_runners
from reruns.models import Runner
from reruns.runners import revoke_runner
from tests.reruns.fleet import HARDWARE, make_runner, publish_claim, rerun_fully


def test_an_operator_is_credited_wherever_their_work_shows(client, run):
    rerun = rerun_fully(run, make_runner("Example Lab"))
    for url in ("/reruns", rerun.get_absolute_url(), run.get_absolute_url(), f"/gpus/{HARDWARE}"):
        assert '<a href="/operators/example%20lab">Example Lab</a>' in client.get(url).text, url
    page = client.get("/operators/example lab").text
    assert "1 verdict," in page
    assert rerun.get_absolute_url() in page


def test_all_of_an_operators_machines_count_together_until_one_is_revoked(run, admin):
    first, second = make_runner("example  lab"), make_runner("Example Lab")
    make_runner("Another")
    rerun_fully(run, first)
    rerun_fully(publish_claim(1000), second, check="unproven")

    def credit():
        return [(each.name, each.verdicts, each.verified) for each in operators_of(registered_runners())]

    assert credit() == [("Example Lab", 2, 1), ("Another", 0, 0)]
    revoke_runner(runner=first, revoked=True, actor=admin, reason="Stolen")
    assert credit()[0] == ("Example Lab", 1, 0)


@pytest.mark.parametrize("name", ["R&D / <zap>", "50% #1?", "Zürich"])
def test_any_operators_name_leads_to_their_page_and_stays_text(client, db, name):
    page = client.get(make_runner(name).operator_url)
    assert page.status_code == 200
    assert "<zap>" not in page.text + client.get("/reruns").text


def test_a_runner_that_is_known_only_from_an_import_has_no_page(client, db):
    assert Runner.objects.create(name="theirs", operator="afar", public_key="ab" * 32).operator_url == ""
    assert client.get("/operators/afar").status_code == 404
