"""What a runner hands back. It holds the claim too, so anyone can derive the verdict from this one file."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, NotRequired, TypedDict

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import StringConstraints, TypeAdapter, with_config

from kernelindex_kit.records.digests import canonical_json
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.job import Claim, Job, JobId, Nonce, parse_claim
from kernelindex_kit.records.measurement import Measurement, parse_measurement
from kernelindex_kit.records.signatures import PUBLIC_KEY, SIGNATURE, is_signed, public_key_of, signature_of
from kernelindex_kit.records.validation import STRICT, validate


@dataclass(frozen=True, slots=True)
class RerunResult:
    """A result whose signature is good. Whether to trust its key is for the reader to say."""

    job: str
    nonce: str
    # Whether the index trusted the job's code. None from a runner from before version 2 of the rules.
    trusted: bool | None
    claim: Claim
    measurement: Measurement
    public_key: str
    # The whole signed document, as canonical JSON.
    text: str


class _Signed(TypedDict):
    job: JobId
    nonce: Nonce
    trusted: NotRequired[bool]
    claim: Any
    measurement: Any


@with_config(STRICT)
class _Document(TypedDict):
    result: _Signed
    publicKey: Annotated[str, StringConstraints(pattern=PUBLIC_KEY)]
    signature: Annotated[str, StringConstraints(pattern=SIGNATURE)]


_DOCUMENT = TypeAdapter(_Document)


def sign_result(job: Job, measurement: Measurement, key: Ed25519PrivateKey) -> dict[str, Any]:
    claim = replace(job.claim, files=()).document
    signed: _Signed = {
        "job": job.id,
        "nonce": job.nonce,
        "trusted": job.trusted,
        "claim": claim,
        "measurement": measurement,
    }
    return {"result": signed, "publicKey": public_key_of(key), "signature": signature_of(_message(signed), key)}


def parse_result(document: Any) -> RerunResult:
    checked = validate(_DOCUMENT, document)
    signed = checked["result"]
    claim = parse_claim(signed["claim"])
    measurement = parse_measurement(signed["measurement"])
    if not is_signed(_message(signed), checked["signature"], checked["publicKey"]):
        raise RecordError(Problem("does not match: the result was changed, or another key signed it", "signature"))
    return RerunResult(
        job=signed["job"],
        nonce=signed["nonce"],
        trusted=signed.get("trusted"),
        claim=claim,
        measurement=measurement,
        public_key=checked["publicKey"],
        text=canonical_json(checked),
    )


def _message(signed: _Signed) -> str:
    return f"kernelindex result v1\n{canonical_json(signed)}"
