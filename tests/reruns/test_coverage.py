import pytest
from django.core.management import call_command

from archive.auditing import Audit
from kernelindex_kit.policy.runnable import ObstacleKind
from kernelindex_kit.records.artifact import File
from reruns.coverage import surveying
from reruns.coverage.labels import LABELS
from reruns.coverage.surveying import recount_coverage, survey_changed_groups
from reruns.models import Coverage, GroupCoverage, UncheckedRecord
from reruns.tasks import survey
from runs.models import Artifact, ChangedGroup
from runs.publishing.corrections import retract_run, set_dispute, take_down_artifact
from runs.publishing.publish import publish
from tests.records import make_run
from tests.reruns.fleet import HARDWARE, publish_claim, rerun_fully
from tests.reruns.unreferenced import CODE, attach_reference, publish_unreferenced, reference_file

pytestmark = pytest.mark.django_db


def counted():
    survey()
    assert list(Audit().faults()) == []
    return dict(Coverage.objects.values_list("obstacles", "runs"))


@pytest.fixture
def contest(tmp_path):
    """Publishes, on one card, a kernel of its own for each time in milliseconds."""

    def published(gpu, *times):
        runs = []
        for time in times:
            kernel = tmp_path / f"kernel_{time}.py"
            kernel.write_text(f"{CODE}\nclass ModelNew(Model): ...  # {time}\n")
            runs.append(publish_claim(int(time * 1_000_000), candidate=kernel, gpu=gpu))
        return runs

    return published


def listed():
    survey()
    return list(UncheckedRecord.objects.values_list("run", flat=True))


def test_every_kind_of_obstacle_has_a_label():
    assert LABELS.keys() == set(ObstacleKind)


def test_the_counts_follow_a_run_as_its_files_come_and_go(admin):
    run = publish_unreferenced(holds_source=False)
    assert counted() == {"code_not_held reference": 1}
    publish([File.of_code("source", "spin.py", CODE)])
    assert counted() == {"reference": 1}
    attach_reference(run, reference_file())
    assert counted() == {"": 1}
    take_down_artifact(artifact=Artifact.objects.get(pk=reference_file().digest), actor=admin, reason="Asked.")
    assert counted() == {"taken_down": 1}
    attach_reference(run, reference_file("# another"))
    retract_run(run=run, actor=admin, reason="Wrong units.")
    assert counted() == {"standing": 1}


def test_a_reruns_own_measurement_is_not_counted(run, runner):
    rerun_fully(run, runner)
    assert counted() == {"": 1}


def test_the_command_says_what_code_would_bring_and_what_blocks_the_rest(run, capsys):
    publish_unreferenced(holds_source=False)
    publish_unreferenced(gpu="AMD Instinct MI300X")
    call_command("coverage")
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "In all: 1 of 3 can be rerun, and 2 with all their code",
        "What blocks the rest even then, with a run counted under each of its obstacles:",
        "  1 not an NVIDIA card",
    ]


def test_records_go_by_doubt_and_then_by_lead_and_leave_once_checked(contest, runner):
    narrow, *_ = contest("NVIDIA H100 80GB HBM3", 5, 5.5)
    wide, *_ = contest("NVIDIA B200", 1, 4)
    crowded, *_ = contest("NVIDIA H200", 1, 4, 5, 6)
    contest("NVIDIA L4", 1)
    contest("AMD Instinct MI300X", 1, 9)
    assert listed() == [crowded.pk, wide.pk, narrow.pk]
    set_dispute(run=narrow, since=narrow.published_at, topics="its time")
    assert listed() == [narrow.pk, crowded.pk, wide.pk]
    rerun_fully(narrow, runner)
    assert listed() == [crowded.pk, wide.pk]


def test_the_pages_show_the_counts_once_they_are_taken(client, contest):
    record, _ = contest("NVIDIA H100 80GB HBM3", 1, 4)
    make_run()
    assert "still being brought up to date" in client.get("/reruns").text
    survey()
    page = client.get("/reruns").text
    assert "still being brought up to date" not in page
    for words in ("2 of 3 runs", "names no code (1)", record.get_absolute_url(), "4.00×"):
        assert words in page
    own_page = client.get(f"/reruns/sources/examples/{HARDWARE}").text
    assert "2 of 2 runs" in own_page
    assert record.get_absolute_url() in own_page
    assert client.get("/reruns/sources/examples/nvidia-b200").status_code == 404


def test_the_overview_reads_no_coverage_until_the_catalog_changes(client, run, django_assert_max_num_queries):
    survey()
    client.get("/reruns")
    with django_assert_max_num_queries(10) as asked:
        assert "1 of 1 run" in client.get("/reruns").text
    assert not [query for query in asked.captured_queries if "coverage" in query["sql"] or "changed" in query["sql"]]
    make_run()
    survey()
    assert "1 of 2 runs" in client.get("/reruns").text


def test_a_slow_survey_does_not_undo_a_later_one(run, admin, monkeypatch):
    survey_of = surveying.survey_of

    def overtaken(keys):
        stale = survey_of(keys)
        monkeypatch.undo()
        retract_run(run=run, actor=admin, reason="Wrong units.")
        survey_changed_groups()
        return stale

    monkeypatch.setattr(surveying, "survey_of", overtaken)
    assert counted() == {"standing": 1}


def test_a_backlog_is_taken_in_steps(monkeypatch):
    monkeypatch.setattr(surveying, "RUNS_AT_ONCE", 1)
    for size in (1, 2, 1, 3):
        make_run(f"kernel {ChangedGroup.objects.count()}", size=size)
    assert sum(counted().values()) == 4
    assert not ChangedGroup.objects.exists()


def test_audit_finds_wrong_counts_and_a_recount_mends_the_totals(run):
    survey()
    Coverage.objects.update(runs=7)
    assert list(Audit().faults()) == ["the counts of what can be rerun are not the sums of their groups"]
    recount_coverage()
    assert counted() == {"": 1}
    GroupCoverage.objects.update(obstacles="source")
    assert any(run.group_id in fault for fault in Audit().faults())
