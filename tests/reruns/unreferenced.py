"""A claim whose operation names no reference, as those of an export do."""

from types import SimpleNamespace

from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.host_check.trials import SPIN
from kernelindex_kit.importers.measurement import bundle_of
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD
from reruns.attaching import attach_file
from runs.models import Run
from runs.publishing.publish import publish
from tests.reruns.fleet import make_measurement

PROVENANCE = {"url": "https://example.org/spin.py", "license": "MIT", "notice": "By the Example Lab."}
CODE = module_subject(SPIN, None).files[0].text


def reference_file(remark="# fetched"):
    return File.of("reference", "reference.py", "text/x-python", f"{CODE}{remark}\n", PROVENANCE)


def attach_reference(run, file):
    attach_file(manifest_digest=run.group.operation_id, role="reference", file=file)


def publish_unreferenced(*, holds_source=True, source="examples", **measured):
    named = module_subject(SPIN, None)
    spec = {key: value for key, value in named.operation.spec.items() if key != "reference"}
    operation = OPERATION.build(named.operation.metadata, spec)
    workload = WORKLOAD.build(named.workload.metadata, named.workload.spec | {"operationSpecDigest": operation.digest})
    implementation = IMPLEMENTATION.build(
        named.implementation.metadata, named.implementation.spec | {"operation": {"specDigest": operation.digest}}
    )
    measurement = make_measurement(SimpleNamespace(operation=operation, implementation=implementation), **measured)
    files = [File.of("source", "spin.py", "text/x-python", CODE)] if holds_source else []
    bundle = bundle_of(measurement, operation, workload, implementation, files)
    publish([bundle], source=source)
    return Run.objects.whole().get(digest=bundle.run.digest)
