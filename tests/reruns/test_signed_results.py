import json

import pytest

from kernelindex_kit.records.errors import RecordError
from reruns.auditing import audit_results
from reruns.models import Rerun, Runner
from reruns.results import review_verdict
from reruns.runners import revoke_runner
from reruns.signed_results import import_result_row, result_rows
from runs.models import Verdict
from tests.records import fresh, make_verdict
from tests.reruns.fleet import HARDWARE, make_runner, rerun_fully
from tests.reruns.other_index import elsewhere, trust
from tests.runs.standings import kinds_of


def test_an_imported_result_counts_only_once_its_key_is_registered(run):
    with elsewhere() as rows:
        rerun_fully(run, theirs := make_runner())
    assert [import_result_row(row=rows[0]) for _ in range(2)] == [True, False]
    own = Verdict.objects.get().measurement
    assert [fresh(one).standing.level.label for one in (run, own)] == ["Reproducible"] * 2
    assert list(result_rows()) == rows
    assert not Runner.objects.serving(HARDWARE).exists()
    trust(theirs)
    assert [fresh(one).standing.level.label for one in (run, own)] == ["Verified"] * 2
    assert list(audit_results()) == []


def test_a_file_cannot_invent_a_second_operator(run):
    with elsewhere() as rows:
        theirs = [rerun_fully(run, make_runner(name)).runner for name in ("one", "two")]
    trust(theirs[0])
    for row in rows:
        import_result_row(row=row)
    trust(theirs[1])
    assert fresh(run).standing.level.label == "Verified"


def test_a_revocation_carries_over_unless_a_moderator_here_reversed_it(run, admin):
    with elsewhere() as rows:
        rerun_fully(run, theirs := make_runner())
        revoke_runner(runner=theirs, revoked=True, actor=admin, reason="Leaked")
    ours = trust(theirs)
    import_result_row(row=rows[0])
    assert fresh(run).standing.level.label == "Reproducible"
    revoke_runner(runner=ours, revoked=False, actor=admin, reason="It had not")
    import_result_row(row=rows[0])
    assert fresh(run).standing.level.label == "Verified"


def test_an_overruling_carries_over_only_where_a_moderator_could_make_it(run, admin):
    with elsewhere() as rows:
        rerun_fully(run, theirs := make_runner(), 7_000_000)
        review_verdict(
            verdict=rerun_fully(run, theirs, check="failed").verdict, overruled=True, actor=admin, reason="x"
        )
    trust(theirs)
    for row in rows:
        import_result_row(row=row | {"overruled": True})
    assert dict(Verdict.objects.values_list("outcome", "overruled")) == {"slower": False, "incorrect": True}
    assert fresh(run).standing.rank


def test_a_file_cannot_overrule_a_verdict_that_was_reached_here(run, runner):
    rerun_fully(run, runner, check="failed")
    assert not import_result_row(row=next(result_rows()) | {"overruled": True})
    assert kinds_of(run) == ["incorrect"]


def test_a_changed_row_or_one_for_a_job_that_is_open_here_is_refused(run):
    with elsewhere() as rows:
        job = rerun_fully(run, make_runner(), 9_000_000).id
    with pytest.raises(RecordError, match="signature"):
        import_result_row(row=json.loads(json.dumps(rows[0]).replace("9000000", "5000000")))
    Rerun.objects.create(id=job, run=run, hardware_id=HARDWARE)
    with pytest.raises(RecordError, match="another history"):
        import_result_row(row=rows[0])


@pytest.mark.parametrize(
    "change",
    [{"outcome": "reproduced"}, {"operator": "other"}, {"overruled": True}, {"trusted": False}, {"key_id": "x"}],
)
def test_audit_finds_a_verdict_that_its_signed_result_does_not_bear_out(run, runner, change):
    rerun_fully(run, runner, 7_000_000)
    assert list(audit_results()) == []
    Verdict.objects.update(**change)
    assert len(list(audit_results())) == 1


def test_audit_finds_a_verdict_that_nobody_signed(run):
    make_verdict(run)
    assert "has no signed result" in next(audit_results())
