"""An operation that names no reference is rerun against one that the index attaches."""

from dataclasses import replace

import orjson
import pytest
from django.db import transaction

from archive.auditing import Audit
from archive.exporting import export_to
from archive.ingesting import ingest_all
from backplane.refusal import Refusal
from kernelindex_kit.harness.job import job_of
from kernelindex_kit.harness.task import Machine, Task
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import parse_claim, parse_job
from kernelindex_kit.records.signed_result import sign_result
from kernelindex_kit.runner.cli import main
from reruns.approval import approve_rerun
from reruns.attaching import attach_file
from reruns.claims import claim_of, is_trusted, why_not_measurable
from reruns.leases import claim_job
from reruns.requesting import open_rerun
from reruns.results import accept_result
from runs.models import Artifact, AttachedFile, Run
from runs.publishing.corrections import take_down_artifact
from tests.reruns.fleet import make_measurement, make_result
from tests.reruns.unreferenced import PROVENANCE, attach_reference, publish_unreferenced, reference_file


@pytest.fixture
def attached(db):
    run = publish_unreferenced()
    attach_reference(run, reference_file())
    return Run.objects.whole().get(pk=run.pk)


@pytest.fixture
def job(attached, runner, admin):
    return approved_job(attached, runner, admin)


def approved_job(run, runner, admin):
    rerun = open_rerun(run=run)
    approve_rerun(rerun=rerun, actor=admin, reason="Read.")
    return claim_job(rerun=rerun, runner=runner)


def ingest_file(path):
    (done,) = ingest_all(readings=read_path(path, Options()))
    return done


def test_attaching_makes_a_run_measurable_and_changes_no_digest(db):
    run = publish_unreferenced()
    assert "reference" in why_not_measurable(run)
    attach_reference(run, reference_file())
    after = Run.objects.whole().get(pk=run.pk)
    assert why_not_measurable(after) == ""
    assert (after.digest, after.group_id, after.group.operation.text) == (
        run.digest,
        run.group_id,
        run.group.operation.text,
    )
    assert list(Audit().faults()) == []


def test_an_attached_reference_is_never_trusted(attached):
    assert attached.source.trusted
    assert not is_trusted(attached)


def test_a_job_file_carries_the_reference_and_its_licence_to_the_harness(job):
    claim = parse_job(orjson.loads(orjson.dumps(job.document))).claim
    assert claim.files[1] == reference_file()
    task = Task(
        operation=claim.operation,
        workload=claim.workload,
        implementation=claim.implementation,
        texts={file.digest: file.text for file in claim.files},
        attached=claim.attached,
        machine=Machine("cpu"),
    )
    assert job_of(task)["reference"] == reference_file().text


def test_running_another_reference_is_a_mismatch(job, runner):
    rerun = accept_result(document=make_result(job, runner, referenceDigest=reference_file("# other").digest))
    assert (rerun.verdict.outcome, rerun.verdict.measurement) == ("inconclusive", None)
    assert "The reference that ran is" in rerun.verdict.reason


def test_a_runner_cannot_sign_for_a_reference_of_its_own(job, runner):
    claim = replace(job.claim, attached={"reference": reference_file("# lax").digest})
    with pytest.raises(Refusal, match="other attached files"):
        accept_result(document=sign_result(replace(job, claim=claim), make_measurement(claim), runner.key))


def test_a_named_reference_cannot_be_replaced(run):
    with pytest.raises(Refusal, match="names its own"):
        attach_reference(run, reference_file())
    with pytest.raises(RecordError, match="cannot replace"):
        parse_claim(claim_of(run).document | {"attached": {"reference": reference_file().digest}})


def test_replacing_cancels_what_was_approved_with_the_old_one(attached, job):
    attach_reference(attached, reference_file("# newer"))
    assert attached.reruns.get().state == "cancelled"


def test_a_reference_that_was_taken_down_stays_down(attached, admin):
    take_down_artifact(artifact=Artifact.objects.get(pk=reference_file().digest), actor=admin, reason="Asked.")
    with pytest.raises(Refusal, match="taken down"):
        attach_reference(attached, reference_file())
    assert "reference" in why_not_measurable(Run.objects.whole().get(pk=attached.pk))


def test_a_verdict_stays_checkable_after_a_replacement(attached, job, runner, client, tmp_path, capsys):
    rerun = accept_result(document=make_result(job, runner))
    attach_reference(attached, reference_file("# newer"))
    assert list(Audit().faults()) == []
    assert reference_file().digest in client.get(rerun.get_absolute_url()).text
    (tmp_path / "result.json").write_text(rerun.result.text)
    assert main(["verify", str(tmp_path / "result.json")]) == 0
    assert f"Reference {reference_file().digest}" in capsys.readouterr().out


def test_an_export_carries_every_reference_that_a_verdict_needs(runner, admin, tmp_path):
    with transaction.atomic():
        run = publish_unreferenced()
        attach_reference(run, reference_file())
        outcome = accept_result(document=make_result(approved_job(run, runner, admin), runner)).verdict.outcome
        attach_reference(run, reference_file("# newer"))
        export_to(tmp_path / "catalog.jsonl")
        transaction.set_rollback(True)

    lines = (tmp_path / "catalog.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "cut.jsonl").write_text("".join(line for line in lines if '"inUse":false' not in line))
    assert "never attached" in str(ingest_file(tmp_path / "cut.jsonl"))
    assert not ingest_file(tmp_path / "catalog.jsonl").problems
    assert AttachedFile.objects.get(in_use=True).artifact_id == reference_file("# newer").digest
    assert Artifact.objects.get(pk=reference_file().digest).provenance == PROVENANCE
    assert Run.objects.get(digest=run.digest).reruns.get().verdict.outcome == outcome
    assert list(Audit().faults()) == []


def test_audit_finds_a_reference_that_was_never_attached(job, runner):
    accept_result(document=make_result(job, runner))
    AttachedFile.objects.all().delete()
    assert sum("never attached" in fault for fault in Audit().faults()) == 1


def test_a_file_that_is_attached_after_approval_never_reaches_a_runner_unread(attached, admin):
    rerun = open_rerun(run=attached)
    approve_rerun(rerun=rerun, actor=admin, reason="Read.")
    attach_file(manifest_digest=attached.implementation_id, role="solution", file=reference_file("# unread"))
    assert attached.reruns.get().state == "cancelled"


def test_an_open_rerun_does_not_hide_why_it_can_no_longer_run(attached, admin, client):
    open_rerun(run=attached)
    take_down_artifact(artifact=Artifact.objects.get(pk=reference_file().digest), actor=admin, reason="Asked.")
    assert "A moderator has taken down this run&#x27;s reference." in client.get(attached.get_absolute_url()).text
