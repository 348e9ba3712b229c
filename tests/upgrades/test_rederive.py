from dataclasses import replace

import pytest
from django.core.management import call_command
from django.db import connection

from accounts.models import Mail
from attestations.models import Note
from attestations.notes import post_attestation
from kernelindex import upgrading
from kernelindex_kit.policy.hardware import card_named
from reruns.models import Rerun, Runner
from runs.models import Follow, Gpu, Group, Implementation, Listing, Operation, Project, Standing, Tally, Term, Workload
from runs.publishing import rederiving
from runs.search import rebuilding
from runs.search.results import search
from tests.records import make_run

pytestmark = pytest.mark.django_db


def derived():
    tables = (Standing, Group, Gpu, Operation, Project, Workload, Implementation)
    terms = Term.objects.values_list("text", "sense", "operations")
    return {
        **{model: list(model.objects.order_by("pk").values()) for model in tables},
        Tally: set(Tally.objects.filter(runs__gt=0).values_list("source", "gpu", "evidence", "runs")),
        Term: {(text, sense, bytes(operations)) for text, sense, operations in terms},
    }


@pytest.fixture
def runs(starter):
    return [make_run("slow", 9000), make_run("quick", 4000), make_run("other", gpu="NVIDIA L4", author="Grace")]


def spoil():
    Standing.objects.filter(rank__isnull=False).update(rank=7, evidence=2, set_record=False)
    Standing.objects.filter(pk=Standing.objects.latest("pk").pk).delete()
    Group.objects.update(size=9, run_count=0, best=None)
    Tally.objects.update(runs=-3)
    Operation.objects.update(run_count=50, title="Stale")
    Project.objects.update(run_count=50)
    Workload.objects.update(summary="stale", dtypes="")
    Implementation.objects.update(title="stale")
    Gpu.objects.update(name="Stale")
    Listing.objects.update(shelf="[{}, []]")
    Term.objects.filter(text="norm").update(text="stale")


def test_rederive_changes_nothing_in_a_sound_index(runs):
    before = derived()
    call_command("rederive")
    assert derived() == before


def test_rederive_restores_all_that_is_derived_and_sends_no_mail(runs, user):
    Follow.objects.create(user=user, run=runs[0])
    before = derived()
    spoil()
    Group.objects.filter(pk=runs[0].group_id).update(best=runs[0])
    call_command("rederive")
    assert derived() == before
    assert search("norm").found[0].run.id == runs[1].pk
    assert not Mail.objects.exists()
    call_command("audit")


def test_prepare_derives_again_only_under_new_rules_and_says_so(runs, monkeypatch, capsys):
    call_command("prepare")
    before = derived()
    capsys.readouterr()
    call_command("prepare")
    assert capsys.readouterr().out == ""
    spoil()
    monkeypatch.setattr(upgrading, "rules_version", lambda: "the next release's")
    call_command("prepare")
    assert "derived under other rules" in capsys.readouterr().out
    assert derived() == before


def test_prepare_finishes_an_upgrade_that_was_broken_off(runs, monkeypatch):
    def interrupt(keys):
        raise KeyboardInterrupt

    before = derived()
    spoil()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rederiving, "refresh_groups", interrupt)
        call_command("prepare")
    call_command("prepare")
    assert derived() == before


@pytest.mark.django_db(transaction=True)
def test_each_batch_of_groups_is_committed_by_itself(runs, monkeypatch):
    commits = []
    refresh = rederiving.refresh_groups

    def watched(keys):
        commits.append("refresh")
        connection.on_commit(lambda: commits.append("commit"))
        refresh(keys)

    monkeypatch.setattr(rederiving, "GROUPS_AT_ONCE", 1)
    monkeypatch.setattr(rederiving, "refresh_groups", watched)
    call_command("rederive")
    assert commits == ["refresh", "commit"] * Group.objects.count()


def test_a_run_published_while_search_is_rebuilt_stays_findable(runs, monkeypatch):
    read = rebuilding._postings

    def read_and_then_publish(numbers):
        postings = read(numbers)
        make_run("late", author="Edsger")
        return postings

    monkeypatch.setattr(rebuilding, "_postings", read_and_then_publish)
    call_command("rederive")
    assert search("author:edsger").total == 1


def test_a_name_that_turns_out_to_be_a_known_card_takes_everything_with_it(client, user, monkeypatch):
    stranger = replace(card_named("Acme H200 SXM"), slug="h200-sxm", name="H200 SXM")
    with monkeypatch.context() as patch:
        patch.setattr("runs.publishing.new_runs.card_of", lambda hardware: stranger)
        run = make_run(gpu="H200 SXM")
    rerun = Rerun.objects.create(run=run, hardware_id="h200-sxm")
    runner = Runner.objects.create(name="box", operator="lab", public_key="0" * 64, hardware="h200-sxm")
    note = post_attestation(run=run, author=user, type="reproduced", body="Same", measured_ns=10**6, gpu="NVIDIA H200")
    Note.objects.update(mismatch="card")

    call_command("rederive")

    for row in (rerun, runner, note):
        row.refresh_from_db()
    assert (rerun.hardware_id, runner.hardware, note.mismatch) == ("nvidia-h200", "nvidia-h200", "")
    assert list(Gpu.objects.values_list("pk", flat=True)) == ["nvidia-h200"]
    assert run.group.operation.title in client.get("/gpus/nvidia-h200").text
    assert search("norm gpu:h200").found[0].run.id == run.pk
    assert not Term.objects.filter(sense="gpu:h200-sxm").exists()
    call_command("audit")


@pytest.mark.parametrize("pattern", upgrading.RULES)
def test_the_rules_version_reads_files_that_exist(pattern):
    assert upgrading.rule_files(pattern)
