"""A GPU MODE run of the public export, once a checkout of the tasks has been ingested."""

from io import StringIO

import pytest
from django.core.management import call_command

from kernelindex_kit.policy.evidence import Outcome
from kernelindex_kit.policy.replay import replay_of
from kernelindex_kit.policy.verdict import judge
from reruns.claims import claim_of
from runs.models import AttachedFile, Run
from runs.publishing.publish import publish
from tests.kit.gpumode_tasks import BENCHMARKS, SCALE, exported_bundle, write_submission, write_task

pytestmark = pytest.mark.django_db

B200 = {"vendor": "nvidia", "product": "NVIDIA B200", "architecture": "sm_100"}


def exported_run(root, name="scale", **options):
    task = write_task(root, name)
    bundle = exported_bundle(task, write_submission(task, "return data[0] * 3"), B200, **options)
    publish([bundle])
    return Run.objects.whole().get(digest=bundle.run.digest)


def ingest(*arguments):
    call_command("ingest", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue()


def failed_measurement(claim, case):
    return {
        "status": "incorrect_numerical",
        "check": {"outcome": "failed", "reason": "It differs.", "checkedCalls": 1},
        "cases": [{"id": str(case), "inputs": [], "values": BENCHMARKS[case], "samplesNs": []}],
        "referenceDigest": claim.attached["reference"],
        "sourceDigest": claim.implementation.spec["source"]["contentDigest"],
        "environment": claim.environment.spec,
    }


def test_ingest_gives_a_task_to_the_operation_that_names_it_and_never_replaces_it(tmp_path):
    run = exported_run(tmp_path)
    write_task(tmp_path, "unnamed")
    ingest(tmp_path, "--dry-run")
    assert not AttachedFile.objects.exists()
    for _ in range(2):
        assert "Operations that take one of them as their reference: 1." in ingest(tmp_path)
    attached = AttachedFile.objects.get()
    assert claim_of(run).attached == {"reference": attached.artifact_id}

    write_task(tmp_path, reference=SCALE.replace("3 * x", "4 * x"))
    assert "Keeps the other reference that it has: gpumode-scale" in ingest(tmp_path)
    assert AttachedFile.objects.get() == attached


def test_a_rerun_of_another_case_than_the_scored_one_is_a_mismatch(tmp_path):
    run = exported_run(tmp_path)
    ingest(tmp_path)
    claim = claim_of(run)
    assert not judge(claim, failed_measurement(claim, 1)).mismatched
    assert "size was 64, not 128." in judge(claim, failed_measurement(claim, 0)).reason


@pytest.mark.parametrize(
    ("observed", "outcome"), [("2025-11-12", Outcome.INCONCLUSIVE), ("2025-11-13", Outcome.INCORRECT)]
)
def test_a_run_from_before_its_task_changed_is_not_accused_by_the_new_task(tmp_path, observed, outcome):
    run = exported_run(tmp_path, "nvfp4_gemv", observed=observed)
    ingest(tmp_path)
    claim = claim_of(run)
    assert judge(claim, failed_measurement(claim, 1)).outcome == outcome
    assert bool(replay_of(claim).obstacle) == (outcome == Outcome.INCONCLUSIVE)
