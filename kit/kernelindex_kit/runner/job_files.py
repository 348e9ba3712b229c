"""Jobs that reach a runner as files, and the signed results that it leaves as files."""

import json
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.records.files import write_whole
from kernelindex_kit.records.job import Job
from kernelindex_kit.records.measurement import Measurement
from kernelindex_kit.records.signed_result import sign_result


def result_name(job: Job) -> str:
    """A job that was leased again has another nonce, and so needs another result."""
    return f"{job.id}-{job.nonce[:8]}.result.json"


def write_result(path: Path, job: Job, measurement: Measurement, key: Ed25519PrivateKey) -> None:
    write_whole(path, json.dumps(sign_result(job, measurement, key)))
