import pytest

from kernelindex_kit.policy.evidence import Level
from runs.lookup import find_run
from runs.models import Group, Operation, Tally
from runs.publishing.corrections import reinstate_run, retract_run
from runs.publishing.supersessions import supersede_run
from runs.publishing.verdicts import overrule_verdict, trust_key
from tests.records import fresh, make_run, make_verdict
from tests.runs.standings import kinds_of, ranks_of

pytestmark = pytest.mark.django_db


def test_a_faster_run_moves_the_others_down_and_takes_the_record():
    slow, middle = make_run("slow", 300), make_run("middle", 200, observed="2026-06-02T00:00:00Z")
    fast = make_run("fast", 100, observed="2026-06-03T00:00:00Z")
    assert ranks_of(fast, middle, slow) == [1, 2, 3]
    group = Group.objects.get()
    assert (group.size, group.best, group.previous_best, group.record_at) == (3, fast, middle, fast.observed_at)
    assert Operation.objects.get().run_count == 3


def test_throughput_ranks_highest_first_and_an_unknown_unit_not_at_all():
    assert ranks_of(make_run("a", figure=(10, "gb_s")), make_run("b", figure=(20, "gb_s"))) == [2, 1]
    assert kinds_of(make_run("c", figure=(1, "furlongs"))) == ["no_direction"]


@pytest.mark.parametrize(("source", "expected"), [(None, [1, 1]), ("sol-execbench", [1, 2])])
def test_overlapping_intervals_tie_except_on_a_leaderboard(source, expected):
    first = make_run("a", 100, interval=(90, 110), source=source)
    assert ranks_of(first, make_run("b", 105, interval=(95, 115), source=source)) == expected


def test_an_interval_that_starts_at_zero_counts():
    assert ranks_of(make_run("steady", 50), make_run("noisy", 100, interval=(0, 200))) == [1, 1]


@pytest.mark.parametrize("submitted_first", [False, True])
def test_a_submission_to_a_leaderboard_ranks_only_once_verified(user, submitted_first):
    if submitted_first:
        make_run("typed", 1, submitter=user)
    leader, typed = make_run("real", 100, source="sol-execbench"), make_run("typed", 1, submitter=user)
    assert ranks_of(leader, typed) == [1, None]
    make_verdict(typed)
    assert ranks_of(leader, typed) == [2, 1]


def test_retraction_and_supersession_unrank_and_a_retraction_can_be_reversed(admin):
    a, b, c = make_run("a", 1), make_run("b", 2), make_run("c", 3)
    retract_run(run=a, actor=admin, reason="Wrong unit")
    supersede_run(run=b, by=c)
    assert [kinds_of(run) for run in (a, b, c)] == [["retracted"], ["superseded"], []]
    reinstate_run(run=a, actor=admin, reason="It was right")
    assert ranks_of(a, b, c) == [1, None, 2]
    assert list(admin.decisions.order_by("pk").values_list("action", flat=True)) == ["retract", "reinstate"]


def test_levels_follow_verdicts_keys_and_overrulings(admin):
    run = make_run(code="pass", samples="[1]")
    assert run.standing.level == Level.REPRODUCIBLE
    make_verdict(run, operator="one")
    assert fresh(run).standing.level == Level.VERIFIED
    make_verdict(run, operator="two")
    assert fresh(run).standing.level == Level.REPLICATED
    incorrect = make_verdict(run, "incorrect", operator="three")
    assert (fresh(run).standing.level, kinds_of(run)) == (Level.REPRODUCIBLE, ["incorrect"])
    overrule_verdict(verdict=incorrect, overruled=True, actor=admin, reason="The reference overflowed")
    trust_key(key_id="two", trusted=False)
    assert (fresh(run).standing.level, fresh(run).standing.rank) == (Level.VERIFIED, 1)
    assert dict(Tally.objects.exclude(runs=0).values_list("evidence", "runs")) == {Level.VERIFIED: 1}


def test_a_run_is_found_by_id_or_digest_in_any_letter_case(transactional_db):
    run = make_run()
    for reference in (str(run.id).upper(), run.id.hex, run.digest.upper(), run.digest[7:]):
        assert find_run(reference).title == "Test norm: kernel on NVIDIA B200"
    assert find_run("sha256:" + "0" * 64) is None
