"""Tables that are sent again: renamed, with another date, or corrected."""

import pytest

from archive.auditing import Audit
from kernelindex_kit.importers import liger
from runs.models import Group, Run
from submissions.models import Submission
from submissions.own_runs import retract_own_run
from submissions.review import approve_submission, restore_submission, revoke_submission
from tests.kit.importers.test_liger import table
from tests.records import make_user
from tests.submissions.drafts import OPTIONS, upload
from tests.submissions.test_api import client_of

REPORT = "N,Triton,Torch\n1024,0.5,0.9\n2048,11.0,1.8\n"
CORRECTED = REPORT.replace("11.0", "1.1")
NVBENCH = "Benchmark,Device,Device Name,N,Skipped,GPU Time (sec)\ncopy,0,L4,8,No,0.001\ncopy,0,L4,16,No,0.002\n"


@pytest.fixture
def send(user, admin):
    """Sends a file, and has it approved if it then waits."""

    def sent(text, name="softmax.csv", by=user, **fields):
        reply = client_of(by).post("/api/v1/submissions", {"files": upload(name, text), **OPTIONS, **fields})
        if reply.status_code == 202:
            approve_submission(submission=Submission.objects.get(pk=reply.json()["id"]), actor=admin, reason="Fine")
        return reply

    return sent


def ranks():
    """By milliseconds."""
    return {value / 1e6: rank for value, rank in Run.objects.values_list("value", "standing__rank")}


@pytest.mark.parametrize("text", [REPORT, NVBENCH, table({"timestamp": ""})], ids=["triton", "nvbench", "liger"])
@pytest.mark.parametrize("change", [{"name": "softmax (1).csv"}, {"date": "2026-02-03"}], ids=["name", "date"])
def test_a_table_with_another_name_or_date_is_held_already(send, text, change):
    send(text)
    published = Run.objects.count()
    reply = send(text, **change)
    assert (reply.status_code, reply.json()["preview"]["existing"], Run.objects.count()) == (200, published, published)


@pytest.mark.parametrize("change", [{}, {"name": "softmax-fixed.csv", "date": "2026-02-03"}])
def test_a_corrected_report_supersedes_only_its_changed_cell_once_its_submitter_says_so(send, change):
    send(REPORT)
    assert "repeats: send corrects" in send(CORRECTED, **change).json().get("detail", "")
    (run,) = send(CORRECTED, repeats="corrects", **change).json()["preview"]["runs"]
    assert (run["rank"], run["size"], run["supersedes"]["figure"]) == (1, 2, "11.0 ms")
    assert ranks() == {0.5: 1, 0.9: 2, 11.0: None, 1.1: 1, 1.8: 2}
    assert Group.objects.count() == 2
    assert send(CORRECTED, **change).status_code == 200
    assert list(Audit().faults()) == []


def test_a_correction_holds_for_as_long_as_it_is_approved(send, admin):
    send(REPORT)
    correction = Submission.objects.get(pk=send(CORRECTED, repeats="corrects").json()["id"])
    revoke_submission(submission=correction, actor=admin, reason="Doubtful")
    assert ranks() == {0.5: 1, 0.9: 2, 11.0: 2, 1.1: None, 1.8: 1}
    restore_submission(submission=correction, actor=admin, reason="It was fine")
    assert ranks() == {0.5: 1, 0.9: 2, 11.0: None, 1.1: 1, 1.8: 2}


def test_a_column_that_a_report_gains_is_ranked_with_the_others(send):
    send(REPORT)
    send("N,Triton,Torch,Liger\n1024,0.5,0.9,0.4\n2048,11.0,1.8,2.0\n", "more.csv", repeats="corrects")
    assert ranks() == {0.4: 1, 0.5: 2, 0.9: 3, 1.8: 1, 2.0: 2, 11.0: 3}
    assert (Run.objects.count(), Group.objects.count()) == (6, 2)


def test_naming_the_run_to_supersede_is_answer_enough_for_one_changed_cell(send):
    send(REPORT)
    send(CORRECTED, supersedes=Run.objects.get(value=11e6).pk)
    assert ranks() == {0.5: 1, 0.9: 2, 11.0: None, 1.1: 1, 1.8: 2}


def test_a_report_in_the_wrong_unit_is_superseded_whole(send):
    send(REPORT)
    send(REPORT, unit="us", supersedes=Run.objects.get(value=11e6).pk, repeats="corrects")
    assert sorted(ms for ms, rank in ranks().items() if rank) == [0.0005, 0.0009, 0.0018, 0.011]


def test_another_benchmark_with_the_same_numbers_can_be_published_whole(send):
    send(REPORT)
    send(REPORT, "layernorm.csv", repeats="separate")
    assert (Run.objects.current().count(), Group.objects.count()) == (8, 4)


@pytest.mark.parametrize(
    ("text", "change"),
    [("N,Triton,Torch\n1024,0.5,0.7\n2048,1.2,1.4\n", {}), (REPORT, {"gpu": "L4"})],
    ids=["new numbers", "another GPU"],
)
def test_new_measurements_need_no_answer(send, text, change):
    send(REPORT)
    assert len(send(text, **change).json()["preview"]["runs"]) == 4


def test_a_report_that_was_retracted_can_be_sent_under_its_right_name(send, user):
    send(REPORT, "wrong.csv")
    for run in Run.objects.all():
        retract_own_run(run=run, user=user, reason="Misnamed")
    assert len(send(REPORT).json()["preview"]["runs"]) == 4


def test_only_one_s_own_runs_are_superseded(send):
    send(REPORT)
    send(CORRECTED, by=make_user("bob"), repeats="corrects")
    assert not Run.objects.filter(superseded_by__isnull=False).exists()


def test_a_report_whose_kernels_were_filed_as_copies_can_be_corrected(send):
    send("N,Triton,Torch\n8,0.1,0.2\n", by=make_user("bob"))
    assert send(REPORT).json()["preview"]["copied"] == 4
    send(CORRECTED, "fixed.csv", repeats="corrects")
    old = Run.objects.get(value=11e6)
    assert (old.superseded_by.value, old.superseded_by.implementation_id) == (1.1e6, old.implementation_id)


def test_a_liger_row_is_corrected_at_its_own_time_and_measured_again_at_a_later_one(send):
    send(table({}, {"x_value": "2048"}))
    later = {"x_value": "2048", "y_value_50": "0.3", "timestamp": "2025-06-01 01:02:03"}
    assert send(table({}, later)).status_code == 202
    assert Run.objects.current().count() == 3
    send(table({}, {"x_value": "2048", "y_value_50": "0.4"}), repeats="corrects")
    assert list(Run.objects.filter(superseded_by__isnull=False).values_list("superseded_by__value")) == [(400_000,)]


@pytest.mark.parametrize("sender", ["ada", "bob"])
def test_liger_memory_that_is_held_as_mb_is_not_published_again_as_mib(send, user, monkeypatch, sender):
    with monkeypatch.context() as patch:
        patch.setattr(liger, "_MISNAMED_UNITS", {})
        send(table({"metric_unit": "MB"}))
    by = user if sender == "ada" else make_user(sender)
    assert send(table({"metric_unit": "MB"}), by=by).status_code == 200


def test_the_page_asks_what_a_repeating_table_is_and_shows_what_it_would_supersede(send, user, client):
    send(REPORT)
    client.force_login(user)
    url = client.post("/submit", OPTIONS | {"files": upload("softmax.csv", CORRECTED)}).url
    page = client.get(url).text
    assert "3 the same, 1 changed, 0 added" in page and "Send for review" not in page
    page = client.post(url, OPTIONS | {"repeats": "corrects"}, follow=True).text
    assert "1 run to publish" in page and Run.objects.get(value=11e6).get_absolute_url() in page
