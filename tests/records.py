"""Made-up records and people for tests."""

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
    """A run of a norm over `size` numbers, by the kernel `name`, that took `ns`.

    `code` and `samples` are texts for the index to hold. `figure` is a (value, unit) in place of a time. Any other
    keyword is a field of the bundle's `History`.
    """
    code_file = File.of("source", "kernel.py", "text/x-python", code) if code else None
    samples_file = File.of("raw_samples", "samples.json", "application/json", samples) if samples else None

    operation = _operation(operation)
    workload = _workload(operation, size)
    implementation = _implementation(operation, name, author, code_file)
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
        value, unit = figure
        spec["measurements"] = [{"metric": "rate", "statistic": "mean", "value": value, "unit": unit}]
    elif ns is not None:
        spec["timing"] = _timing(ns, interval)
    if samples_file:
        spec["evidence"] = {"rawSamples": samples_file.ref}
    if source:
        spec["sourceNative"] = {"source": source}
    run = RUN.build({"name": "run"}, spec)

    files = tuple(file for file in (code_file, samples_file) if file)
    return Bundle(
        run, protocol, environment, operation, workload, implementation, artifacts=files, history=History(**history)
    )


def _operation(title):
    tensor = {"shape": ["n"], "dtype": "bf16"}
    spec = {
        "family": "norm",
        "axes": {"n": {"role": "variable", "type": "integer"}},
        "inputs": [{"name": "x", "tensor": tensor}],
        "outputs": [{"name": "y", "tensor": tensor}],
        "semantics": {"expression": title, "mutation": "none", "determinism": "deterministic"},
    }
    return OPERATION.build({"name": slug_of(title), "title": title}, spec)


def _workload(operation, size):
    spec = {
        "operationSpecDigest": operation.digest,
        "axes": {"n": size},
        "tensors": {"x": {"shape": [size], "dtype": "bf16"}},
        "correctness": {"comparator": "allclose"},
    }
    return WORKLOAD.build({"name": "case"}, spec)


def _implementation(operation, name, author, code_file):
    spec = {
        "projectRevision": {"version": name[:100]},
        "operation": {"specDigest": operation.digest},
        "callable": {"language": "python"},
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {"declared": "MIT"},
    }
    if code_file:
        spec["source"] = {"contentDigest": code_file.digest, "fileName": "kernel.py"}
    return IMPLEMENTATION.build({"name": slug_of(name), "title": name, "authors": [{"name": author}]}, spec)


def _timing(ns, interval):
    latency = {"mean": ns}
    if interval:
        latency["confidence95"] = list(interval)
    return {"primaryStatistic": "mean", "samples": 100, "latencyNs": latency}


def make_run(*args, submitter=None, **kwargs):
    """Publishes what `make_bundle` makes of these arguments."""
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
    """The run as it is stored now."""
    return Run.objects.whole().get(pk=run.pk)
