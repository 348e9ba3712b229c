"""Claims, runners and made-up measurements, for tests that need no real kernel to run."""

import json
import time
from dataclasses import replace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.host_check.trials import SPIN
from kernelindex_kit.importers.measurement import bundle_of
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.bundle import reference_digest, source_digest
from kernelindex_kit.records.digests import canonical_json
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.manifest import RUN
from kernelindex_kit.records.signatures import authorization, public_key_of, signature_of
from kernelindex_kit.records.signed_result import sign_result
from reruns.leases import claim_job
from reruns.requesting import open_rerun
from reruns.results import accept_result
from reruns.runners import register_runner
from runs.models import Run
from runs.publishing.publish import publish

GPU = "NVIDIA H100 80GB HBM3"
HARDWARE = "nvidia-h100-80gb-hbm3"
_STATUSES = {"passed": "passed", "failed": "incorrect_numerical", "unproven": "incomplete_evidence"}


def make_protocol(timer="cuda_events", family="kernelindex_harness"):
    return {
        "harness": {"name": "test"},
        "measurement": {"timer": timer, "primaryStatistic": "mean"},
        "comparability": {"family": family},
    }


def make_measurement(
    subject,
    ns=5_000_000,
    *,
    gpu=GPU,
    check="passed",
    size=1024,
    software=None,
    bound_ns=None,
    reference_ns=None,
    **fields,
):
    """Of the spinning kernel. `subject` is a claim, or anything else with an operation and an implementation.

    The judge's bound confirms the time unless `bound_ns` is given. With 0 there is none.
    """
    passed = check == "passed"
    case = {
        "id": "",
        "inputs": [{"shape": [size], "dtype": "fp32"}],
        "values": {"size": size, "milliseconds": 5},
        "samplesNs": [ns - 10, ns, ns + 10] if passed else [],
    }
    if passed and bound_ns != 0:
        case["judgeBoundNs"] = bound_ns or ns + 2000
    if reference_ns:
        case["referenceSamplesNs"] = reference_ns
    return {
        "status": _STATUSES[check],
        "check": {"outcome": check, "reason": "" if passed else "The output differs.", "checkedCalls": 3},
        "cases": [case],
        "busyShare": 0.99,
        "referenceDigest": getattr(subject, "attached", {}).get("reference")
        or reference_digest(subject.operation.spec),
        "sourceDigest": source_digest(subject.implementation.spec),
        "protocol": make_protocol(),
        "environment": {"hardware": hardware_named(gpu), "software": software or {}},
        "sandboxed": True,
        "telemetry": {},
        "log": "",
        "observedAt": _now(),
        **fields,
    }


def _now():
    """To the nanosecond, so that no two measurements have one digest."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return f"{time.strftime('%FT%T', time.gmtime(seconds))}.{nanoseconds:09}Z"


def claim_bundle(ns=5_000_000, *, problem=SPIN, candidate=None, **measured):
    subject = module_subject(problem, candidate)
    measurement = make_measurement(subject, ns, **measured)
    return bundle_of(measurement, subject.operation, subject.workload, subject.implementation, subject.files)


def make_claim(*args, **kwargs):
    bundle = claim_bundle(*args, **kwargs)
    return Claim(
        bundle.run,
        bundle.protocol,
        bundle.environment,
        bundle.operation,
        bundle.workload,
        bundle.implementation,
        bundle.artifacts,
    )


def claiming(**fields):
    """A claim whose run has these fields in place of its timing."""
    claim = make_claim()
    spec = {name: value for name, value in claim.run.spec.items() if name != "timing"}
    return replace(claim, run=RUN.build({"name": "claim"}, spec | fields))


def write_kernel(folder):
    """The spinning problem's code as a kernel of its own, and so not a baseline."""
    kernel = folder / "kernel.py"
    kernel.write_text(SPIN.read_text().replace("class Model(", "class ModelNew("))
    return kernel


def publish_claim(*args, source="examples", submitter=None, **kwargs):
    bundle = claim_bundle(*args, **kwargs)
    publish([bundle], source=source, submitter=submitter)
    return Run.objects.whole().get(digest=bundle.run.digest)


def make_runner(operator="one", hardware=HARDWARE, **options):
    """A registered runner, with its private key as `key`."""
    key = Ed25519PrivateKey.generate()
    runner = register_runner(
        name=f"{operator}'s box", operator=operator, public_key=public_key_of(key), hardware=hardware, **options
    )
    runner.key = key
    return runner


def start_job(run, runner, *, ordered=False):
    rerun = open_rerun(run=run, ordered=ordered)
    return rerun, claim_job(rerun=rerun, runner=runner)


def make_result(job, runner, *args, **kwargs):
    return sign_result(job, make_measurement(job.claim, *args, **kwargs), runner.key)


def make_version_1_result(job, runner, *args, **kwargs):
    """As a runner from before version 2 signs it: with no bound, and no word on whether its job was trusted."""
    signed = make_result(job, runner, *args, bound_ns=0, **kwargs)["result"]
    del signed["trusted"]
    signature = signature_of(f"kernelindex result v1\n{canonical_json(signed)}", runner.key)
    return {"result": signed, "publicKey": runner.public_key, "signature": signature}


def rerun_fully(run, runner, *args, **kwargs):
    _, job = start_job(run, runner, ordered=True)
    return accept_result(document=make_result(job, runner, *args, **kwargs))


def post_as(client, runner, endpoint, document, *, clock=0):
    """A request that the runner has signed, by a clock that is `clock` seconds ahead."""
    path = f"/api/runner/{endpoint}"
    body = json.dumps(document).encode()
    header = authorization(runner.key, path, body, int(time.time()) + clock)
    return client.post(path, body, "application/json", headers={"Authorization": header})
