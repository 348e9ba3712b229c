"""Made-up runs in the form of the public catalog: their code is named by digest, and their reference not at all."""

from dataclasses import replace

from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, RUN, WORKLOAD
from runs.models import Run
from runs.publishing.publish import publish
from tests.records import make_bundle

GPU_MODE = "gpumode-kernelbot"
TASK_PATH = "problems/demo/double_py/task.yml"


def publish_exported(source, name, code, *, code_url, operation_url, benchmark="double", title=None, **measured):
    made = make_bundle(name, operation=benchmark if source == GPU_MODE else "double", **measured)
    operation = OPERATION.build(made.operation.metadata | {"sourceRefs": [{"url": operation_url}]}, made.operation.spec)
    workload = WORKLOAD.build(made.workload.metadata, made.workload.spec)
    named = {"contentDigest": text_digest(code), "fileName": "main.py", "sizeBytes": len(code.encode())}
    implementation = IMPLEMENTATION.build(
        made.implementation.metadata | {"sourceRefs": [{"url": code_url}]}, made.implementation.spec | {"source": named}
    )
    spec = made.run.spec | {
        "implementationDigest": implementation.digest,
        "sourceNative": {"source": source, "benchmark": benchmark},
    }
    run = RUN.build({"name": "run", "title": title or f"{name} · {benchmark}"}, spec)
    bundle = Bundle(run, made.protocol, made.environment, operation, workload, implementation)
    publish([replace(bundle, history=made.history)])
    return Run.objects.whole().get(digest=run.digest)


def publish_submission(number, code, **options):
    return publish_exported(
        GPU_MODE,
        f"submission-{number}",
        code,
        code_url="https://huggingface.co/datasets/GPUMODE/kernelbot-data",
        operation_url=f"https://github.com/gpu-mode/reference-kernels/blob/main/{TASK_PATH}",
        **options,
    )
