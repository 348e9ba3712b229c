"""Tools changed their timers without a word in their files."""

import datetime
from dataclasses import replace

import pytest
from django.core.management import call_command

from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.timers import has_unknown_timer
from runs.models import Group, RunAlias
from runs.publishing.publish import publish

EVALUATION = Options(level=1, precision="fp32", date=datetime.date(2026, 1, 2))


def dated(trace, day, **fields):
    return trace | fields | {"evaluation": trace["evaluation"] | {"timestamp": f"{day}T10:00:00"}}


@pytest.fixture
def evaluation(problems, times):
    problems.write("a/eval_results.json", {"1": {"compiled": True, "correctness": True, "runtime_stats": times}})
    return problems


@pytest.mark.parametrize(
    ("tolerance", "last_certain_day", "first_open_day"),
    [({}, "2026-02-23", "2026-02-24"), ({"tolerance": {"max_atol": 1}}, "2026-04-14", "2026-04-15")],
)
def test_a_traces_timer_is_unknown_from_the_day_that_its_tool_changed(
    folder, trace, tolerance, last_certain_day, first_open_day
):
    trace["workload"] |= tolerance
    (certain,) = folder.runs(folder.write("t.json", dated(trace, last_certain_day)), Options())
    (uncertain,) = folder.runs(folder.write("t.json", dated(trace, first_open_day)), Options())
    assert [has_unknown_timer(bundle.protocol) for bundle in (certain, uncertain)] == [False, True]


@pytest.mark.django_db
@pytest.mark.parametrize(("timer", "groups"), [("cuda-events", 1), ("cupti", 2), ("unknown", 3), ("", 3)])
def test_traces_share_a_group_only_if_they_share_a_timer(folder, trace, timer, groups):
    folder.write("a.json", [dated(trace, "2026-01-01"), dated(trace, "2026-03-01")])
    folder.write("b.json", dated(trace, "2026-03-01", solution="other"))
    publish(folder.runs("", Options(timer=timer)))
    assert Group.objects.count() == groups


def test_a_timer_that_the_tool_lacks_is_refused(folder, trace):
    error = folder.error(folder.write("t.json", dated(trace, "2026-03-01")), Options(timer="do-bench"))
    assert "which FlashInfer-Bench lacks: choose cuda-events, cupti" in str(error)


@pytest.mark.django_db
def test_a_trace_that_was_published_with_no_timer_is_held_under_any(folder, trace, definition, solution):
    folder.write("t.json", dated(trace, "2026-03-01"))
    folder.write("d.json", definition)
    folder.write("s.json", solution)
    (plain,) = folder.runs("", Options(timer="cuda-events"))
    assert plain.run.digest == "sha256:cc1dc693613b733751e995f5949abb671bbbd93d8190b731c4d04d3478399d28"
    publish([plain])
    assert publish(folder.runs("", Options(timer="cupti"))).added == 0


@pytest.mark.django_db
@pytest.mark.parametrize(("day", "is_unknown"), [("2025-12-14", False), ("2025-12-15", True)])
def test_ingest_says_when_an_evaluations_timer_is_unknown(evaluation, capsys, day, is_unknown):
    call_command("ingest", evaluation.root / "a", "--level=1", "--precision=fp32", f"--date={day}")
    printed = capsys.readouterr().out
    assert ("1 added" in printed, "does not say which timer" in printed) == (True, is_unknown)


def test_evaluations_share_a_protocol_only_if_they_share_a_timer(evaluation):
    def protocol(**options):
        return evaluation.runs("", replace(EVALUATION, **options))[0].protocol.digest

    assert protocol(date=datetime.date(2025, 12, 14)) == protocol(timer="cuda-events-warm")
    assert len({protocol(timer=timer) for timer in ("cuda-events-warm", "cuda-events", "do-bench", "host-time")}) == 4


@pytest.mark.django_db
def test_an_evaluation_that_was_published_with_no_timer_is_held_under_any(evaluation):
    (plain,) = evaluation.runs("", replace(EVALUATION, timer="cuda-events-warm"))
    assert plain.run.digest == "sha256:fc44f63bc4f5a892336c05a70232e8ac59d193233d90fa0dfd804841cf152b1d"
    publish([plain])
    RunAlias.objects.all().delete()
    call_command("rederive")
    assert publish(evaluation.runs("", replace(EVALUATION, timer="cuda-events"))).added == 0
