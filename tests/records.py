"""Made-up records and people for tests."""

from dataclasses import replace

from allauth.account.models import EmailAddress
from django.utils import timezone

from accounts.models import User
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.policy.naming import slug_of
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.manifest import ENVIRONMENT, IMPLEMENTATION, OPERATION, PROTOCOL, RUN, WORKLOAD
from runs.models import Run, Verdict
from runs.publishing.publish import publish
from runs.publishing.verdicts import record_verdict

PASSWORD = "correct horse battery"


def make_user(name, **fields):
    user = User.objects.create_user(name, f"{name}@example.org", PASSWORD, **fields)
    EmailAddress.objects.create(user=user, email=user.email, verified=True, primary=True)
    return user


def make_bundle(
    name="kernel",
    ns=1_000_000,
    *,
    interval=None,
    operation="Test norm",
    size=4096,
    gpu="NVIDIA B200",
    source=None,
    status="passed",
    observed="2026-06-01T00:00:00Z",
    author="Test author",
    code=None,
    samples=None,
    figure=None,
    **history,
):
    """`code` and `samples` are texts for the index to hold. `figure` is a (value, unit) in place of a time."""
    files = []
    tensor = {"shape": ["n"], "dtype": "bf16"}
    operation = OPERATION.build(
        {"name": slug_of(operation), "title": operation},
        {
            "family": "norm",
            "axes": {"n": {"role": "variable", "type": "integer"}},
            "inputs": [{"name": "x", "tensor": tensor}],
            "outputs": [{"name": "y", "tensor": tensor}],
            "semantics": {"expression": operation, "mutation": "none", "determinism": "deterministic"},
        },
    )
    workload = WORKLOAD.build(
        {"name": "case"},
        {
            "operationSpecDigest": operation.digest,
            "axes": {"n": size},
            "tensors": {"x": {"shape": [size], "dtype": "bf16"}},
            "correctness": {"comparator": "allclose"},
        },
    )
    revision = {
        "projectRevision": {"version": name[:100]},
        "operation": {"specDigest": operation.digest},
        "callable": {"language": "python"},
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {"declared": "MIT"},
    }
    if code:
        files.append(File.of("source", "kernel.py", "text/x-python", code))
        revision["source"] = {"contentDigest": files[-1].digest, "fileName": "kernel.py"}
    implementation = IMPLEMENTATION.build(
        {"name": slug_of(name), "title": name, "authors": [{"name": author}]}, revision
    )
    protocol = PROTOCOL.build(
        {"name": "test"},
        {"harness": {"name": "test"}, "measurement": {"timer": "cuda_events", "primaryStatistic": "mean"}},
    )
    environment = ENVIRONMENT.build({"name": "test"}, {"hardware": hardware_named(gpu), "software": {}})
    spec = {
        "implementationDigest": implementation.digest,
        "workloadDigest": workload.digest,
        "protocolDigest": protocol.digest,
        "environmentDigest": environment.digest,
        "status": status,
        "observedAt": observed,
    }
    if figure:
        spec["measurements"] = [{"metric": "rate", "statistic": "mean", "value": figure[0], "unit": figure[1]}]
    elif ns is not None:
        latency = {"mean": ns} | ({"confidence95": list(interval)} if interval else {})
        spec["timing"] = {"primaryStatistic": "mean", "samples": 100, "latencyNs": latency}
    if samples:
        files.append(File.of("raw_samples", "samples.json", "application/json", samples))
        spec["evidence"] = {"rawSamples": files[-1].ref}
    if source:
        spec["sourceNative"] = {"source": source}
    bundle = Bundle(RUN.build({"name": "run"}, spec), protocol, environment, operation, workload, implementation)
    return replace(bundle, artifacts=tuple(files), history=History(**history))


def make_run(*args, submitter=None, **kwargs):
    bundle = make_bundle(*args, **kwargs)
    publish([bundle], source="community" if submitter else "", submitter=submitter)
    return Run.objects.whole().get(digest=bundle.run.digest)


def make_verdict(run, outcome="reproduced", operator="one", **fields):
    verdict = Verdict(
        run=run, outcome=outcome, version=1, operator=operator, key_id=operator, decided_at=timezone.now(), **fields
    )
    record_verdict(verdict=verdict)
    return verdict


def fresh(run):
    return Run.objects.whole().get(pk=run.pk)
