"""A runner's Ed25519 signatures. Keys and signatures are written in hex."""

import hashlib

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

PUBLIC_KEY = r"^[0-9a-f]{64}$"
SIGNATURE = r"^[0-9a-f]{128}$"


def public_key_of(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def is_signed(message: str, signature: str, public_key: str) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(public_key))
        key.verify(bytes.fromhex(signature), message.encode())
    except (InvalidSignature, ValueError):
        return False
    return True


def signature_of(message: str, key: Ed25519PrivateKey) -> str:
    return key.sign(message.encode()).hex()


def request_message(path: str, body: bytes, time: int) -> str:
    return f"kernelindex request v1\n{path}\n{time}\n{hashlib.sha256(body).hexdigest()}"


def authorization(key: Ed25519PrivateKey, path: str, body: bytes, time: int) -> str:
    """The header of a runner's request. The key is its only credential, so the index stores no secret of a runner's."""
    signature = signature_of(request_message(path, body, time), key)
    return f"Runner {public_key_of(key)} {time} {signature}"
