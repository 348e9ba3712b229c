"""Search follows the catalog as it changes."""

from datetime import UTC, datetime

import pytest
from django.core.management import call_command

from runs.models import Spelling, Term
from runs.publishing.corrections import reinstate_run, retract_run
from runs.search.results import search
from runs.search.vocabulary import SPELLINGS
from tests.records import make_run, make_verdict

pytestmark = pytest.mark.django_db


def shown_ids(text):
    return [hit.run and hit.run.id for hit in search(text).found]


def test_an_empty_index_finds_nothing():
    assert shown_ids("rmsnorm 4096 B200 trust:verified") == []


def test_a_new_run_shows_on_the_next_request(client):
    make_run("slow", 9000)
    assert "9.00 µs" in client.get("/search?q=norm").text
    make_run("quick", 4000)
    assert "4.00 µs" in client.get("/search?q=norm").text
    other = make_run("other", gpu="NVIDIA H100 PCIe", size=128)
    assert shown_ids("norm h100") == shown_ids("norm 128") == [other.id]


def test_a_retracted_run_gives_way_to_the_next_run_and_then_to_the_next_group(admin):
    best, second, elsewhere = make_run("a", 1), make_run("b", 2), make_run("c", size=64)
    for run, heir in ((best, second.id), (second, elsewhere.id), (elsewhere, None)):
        retract_run(run=run, actor=admin, reason="Wrong clock.")
        assert shown_ids("norm") == [heir]
    reinstate_run(run=best, actor=admin, reason="The clock was right.")
    assert shown_ids("norm") == [best.id]


def test_an_operation_with_only_retracted_runs_falls_behind(admin):
    plain, fused = make_run("a", operation="Norm"), make_run("b", operation="Fused residual norm")
    assert shown_ids("norm") == [plain.id, fused.id]
    retract_run(run=plain, actor=admin, reason="Wrong clock.")
    assert shown_ids("norm") == [fused.id, None]


def test_trust_follows_verdicts_and_shows_the_best_run_of_that_level(admin):
    make_run("claimed", 1)
    checked = make_run("checked", 2)
    assert shown_ids("norm trust:verified") == []
    make_verdict(checked)
    assert (
        shown_ids("norm trust:verified")
        == shown_ids("trust:reproducible")
        == shown_ids("verified norm")
        == [checked.id]
    )
    assert search("trust:verified").found[0].run.rank == 2
    assert shown_ids("trust:replicated") == []
    retract_run(run=checked, actor=admin, reason="Wrong clock.")
    assert shown_ids("trust:verified") == []


def test_filters_must_hold_for_one_and_the_same_run():
    make_run("a", author="Grace")
    make_run("b", author="Edsger", gpu="NVIDIA L4")
    results = search("author:grace gpu:l4")
    assert (results.found, results.total) == ([], 0)


def test_a_run_imported_with_an_earlier_date_is_indexed_too():
    make_run("new", author="Grace")
    old = make_run("old", author="Edsger", published_at=datetime(2026, 6, 2, tzinfo=UTC))
    assert shown_ids("edsger") == [old.id]


def test_repeating_a_facet_allows_either_value():
    runs = [make_run(gpu, operation=f"{name} norm", gpu=gpu) for name, gpu in (("One", "L4"), ("Two", "T4"))]
    make_run()
    assert set(shown_ids("gpu:l4 gpu:t4")) == {run.id for run in runs}


@pytest.mark.parametrize(
    "text",
    ["Conv2d_ReLU_HardSwish", "conv2d relu hard swish", "hardswish", "hardswsh", "kernelbench level 2 problem 57"],
)
def test_camel_case_names_are_found_whole_and_in_pieces(starter, text):
    assert search(text).found[0].slug == starter.group.operation.slug


def test_a_form_factor_tells_cards_apart(starter):
    assert {hit.run.gpu for hit in search("h100 sxm").found} == {"NVIDIA H100 80GB HBM3"}
    assert {hit.run.gpu for hit in search("H100 PCIe").found} == {"NVIDIA H100 PCIe"}
    assert search("H100").total == 4


def test_torch_compile_finds_the_compiled_run(starter):
    assert "torch.compile" in search("vit torch.compile").found[0].run.implementation


def test_indexing_run_by_run_gives_what_a_rebuild_does():
    for number in range(5):
        make_run(f"kernel {number}", size=2**number, author=f"Author {number}")
    terms = Term.objects.values_list("text", "sense", "operations")
    before = {(text, sense, bytes(data)) for text, sense, data in terms if text}
    score = search("norm").found
    call_command("reindex")
    assert {(text, sense, bytes(data)) for text, sense, data in terms.all() if text} == before
    assert search("norm").found == score


@pytest.mark.parametrize("name", ["2026-08-01 nightly", "12:30:00 build"])
def test_an_implementation_that_is_named_like_a_time_can_be_filtered_by(name):
    make_run("faster", 1000)
    run = make_run(name, 2000)
    assert shown_ids(f'norm implementation:"{name}"') == [run.id]


def test_the_first_run_brings_the_spellings_of_the_whole_vocabulary():
    """The suite's database begins with them, as a new index does not."""
    Spelling.objects.all().delete()
    make_run()
    assert set(Spelling.objects.values_list("word", flat=True)) >= SPELLINGS
