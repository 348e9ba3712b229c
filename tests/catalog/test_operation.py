import re

import pytest

from catalog.reads import operation_groups
from runs.publishing.corrections import retract_run
from runs.publishing.publish import publish
from tests.catalog.reading import rows, section, words
from tests.records import make_bundle, make_run, make_verdict

pytestmark = pytest.mark.django_db
PAGE = "/operations/test-norm"


def test_a_ranking_gives_ratios_with_intervals_to_the_chosen_baseline(client):
    make_run("fast", 1_000_000, interval=(900_000, 1_100_000))
    slow = make_run("slow", 2_000_000, interval=(1_980_000, 2_070_000))
    first, second = rows(client.get(PAGE), "ranking")
    assert "baseline" in first
    assert "2.00 ms ±3.5% 2.00× slower 1.80–2.30×" in second
    first, second = rows(client.get(PAGE, {"baseline": slow.id}), "ranking")
    assert "2.00× faster 1.80–2.30×" in first
    assert "baseline" in second


def test_a_baseline_from_another_group_gives_no_ratio(client):
    make_run("fast", 1_000), make_run("slow", 2_000)
    stranger = make_run("other size", 7_000, size=8)
    first, second = rows(client.get(PAGE, {"baseline": stranger.id}), "ranking")
    assert ("baseline" in first, "2.00× slower" in second) == (True, True)


def test_throughput_is_better_when_higher(client):
    make_run("low", figure=(100, "gb_s")), make_run("high", figure=(400, "gb_s"))
    response = client.get(PAGE)
    assert "higher is better" in words(response)
    assert "4.00× worse" in rows(response, "ranking")[1]


def test_filters_hide_rows_and_keep_ranks(client):
    make_run("bare", 1_000), make_run("held", 2_000, code="pass")
    make_verdict(make_run("checked", 3_000))
    for query, ranks in [
        ({"code": "held"}, ["2"]),
        ({"evidence": "verified"}, ["3"]),
        ({"license": "MIT"}, ["1", "2", "3"]),
        ({"license": "stated"}, ["1", "2", "3"]),
        ({"license": "GPL"}, []),
    ]:
        assert [row.split()[0] for row in rows(client.get(PAGE, query), "ranking")] == ranks


def test_excluded_runs_are_listed_with_their_reasons(client, admin):
    make_run("wrong", status="incorrect_numerical")
    retract_run(run=make_run("withdrawn"), actor=admin, reason="Mistimed.")
    listed = " ".join(rows(client.get(PAGE), "ranking"))
    assert "wrong Test author Did not pass Its status is “incorrect numerical”" in listed
    assert re.search(r"withdrawn Test author Retracted It was retracted on \S+ Reason: Mistimed", listed)


def test_a_gpu_a_workload_or_a_key_chooses_the_group(client):
    make_run("one"), make_run("two", 5)
    h100, small = make_run("hopper", gpu="H100 PCIe"), make_run("tiny", size=8)
    for query, name in [
        ({}, "two"),
        ({"gpu": "nvidia-h100-pcie"}, "hopper"),
        ({"gpu": "h100-pcie"}, "hopper"),
        ({"workload": small.group.workload_id}, "tiny"),
        ({"cohort": h100.group_id, "gpu": "nvidia-b200"}, "hopper"),
    ]:
        assert rows(client.get(PAGE, query), "ranking")[0].split()[1] == name
    assert "Its largest group is shown instead" in words(client.get(PAGE, {"gpu": "nvidia-l4"}))


def test_the_best_on_each_gpu_is_of_the_same_workload_or_says_that_it_is_not(client):
    chosen = make_run("blackwell")
    make_run("same size", gpu="H100 PCIe"), make_run("quicker but smaller", 1, gpu="H100 PCIe", size=8)
    make_run("ada", gpu="L4", size=16)
    bests = words(client.get(chosen.group.get_absolute_url()).text.partition('class="bests"')[2].partition("</nav>")[0])
    assert "NVIDIA H100 PCIe 1.00 ms same size" in bests
    assert bests.count("At another workload") == 1
    assert "n = 16" in bests


def test_the_axis_chart_has_a_line_for_each_implementation_on_one_gpu(client):
    publish(
        make_bundle(name, size * factor, size=size) for name, factor in [("a", 1), ("b", 3)] for size in (8, 64, 512)
    )
    make_run("elsewhere", gpu="L4", size=32)
    chart = section(client.get(PAGE), "sizes")
    assert (chart.count("<path"), chart.count("<circle")) == (2, 6)
    assert "n = 64 · bf16 64.0 ns 192 ns" in words(chart)


def test_the_record_over_time_lists_only_the_runs_that_led(client):
    for name, time, day in [("first", 9_000, 1), ("better", 5_000, 2), ("late", 7_000, 3)]:
        make_run(name, time, observed=f"2026-06-0{day}T00:00:00Z")
    assert rows(client.get(PAGE), "record") == ["2026-06-02 better 5.00 µs", "2026-06-01 first 9.00 µs"]


def test_every_group_can_be_reached_beyond_those_read_at_once(client, monkeypatch):
    monkeypatch.setattr(operation_groups, "GROUPS_AT_ONCE", 25)
    publish(make_bundle(size=size) for size in range(1, 56))
    pages = [client.get(PAGE, {"groups": number}) for number in (1, 2, 3)]
    assert ['rel="next"' in section(page, "groups") for page in pages] == [True, True, False]
    assert len({row for page in pages for row in rows(page, "groups")}) == 55
    for size in (1, 20, 55):
        assert (
            f"n = {size} ·" in words(section(client.get(make_run(size=size).group.get_absolute_url()), "ranking"))[:40]
        )


def test_a_time_that_grows_in_step_with_a_size_is_drawn_on_like_scales(client):
    publish(make_bundle(ns=ns, size=size) for size, ns in [(1, 8000), (128, 8000), (16384, 72000)])
    assert "Both scales are logarithmic" in words(section(client.get(PAGE), "sizes"))


def test_runs_of_one_batch_are_no_history(client):
    make_run("first", 9_000), make_run("second", 5_000, observed="2026-06-01T00:00:01Z")
    assert "The record over time" not in words(client.get(PAGE))
