"""Real workers on real brokers: what they are sent cannot end them, and TLS is checked."""

import copy
import json
import subprocess
import sys
import time
from uuid import uuid4

import pytest
import redis
from celery import Celery
from kombu import pools
from kombu.exceptions import OperationalError

from kernelindex_kit.broker.settings import broker_settings
from kernelindex_kit.records.job import RUN_JOB, queue_of
from tests.servers import ROOT, Redis, free_port, stop, wait_for

# Its index does not answer, so it logs each job that it is sent and leaves it.
RUNNER = """
import argparse, logging, sys
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from kernelindex_kit.runner.index import Index
from kernelindex_kit.runner.listening import listen
from kernelindex_kit.runner.worker import Worker
logging.basicConfig()
logging.getLogger("kernelindex_kit.runner").setLevel(logging.INFO)
index = Index(sys.argv[1], Ed25519PrivateKey.generate())
worker = Worker(index, argparse.Namespace(), card=None, may_unconfine=False)
listen(worker, broker=sys.argv[2], hardware="cpu")
"""
WAITING_MAIL = """
Mail.objects.create(address="ada@example.org", subject="Still working", body="")
"""


class Queue:
    """One queue of an index's broker, as raw bytes."""

    def __init__(self, index, name):
        self.name = name
        self.folder = index.folder / "data/queue"
        self.redis = index.redis and redis.Redis.from_url(index.redis.url)
        self.url = index.redis.url if index.redis else f"filesystem://{self.folder}"

    def message_for(self, task, *args):
        """What a sender would write."""
        Celery(set_as_current=False, changes=broker_settings(self.url)).send_task(task, args, queue=self.name)
        if self.redis:
            return self.redis.lpop(self.name)
        file = max(self.folder.glob("*.msg"))
        content = file.read_bytes()
        file.unlink()
        return content

    def put(self, content):
        if self.redis:
            self.redis.lpush(self.name, content)
        else:
            (self.folder / f"{time.time_ns()}_x.{self.name}.msg").write_bytes(content)


def spoiled(whole):
    """Messages that are empty, cut short or no message at all, and then each field of a whole one made wrong."""
    yield from (b"", whole[:100], b"\xff\x00", b"null", b"[]", b"{}", b"[" * 10_000)
    message = json.loads(whole)
    paths = [[key] for key in message]
    paths += [[section, key] for section in ("headers", "properties") for key in message[section]]
    for *sections, key in paths:
        for wrong in (None, "NQ==", {"a": [1]}):
            changed = copy.deepcopy(message)
            (changed[sections[0]] if sections else changed)[key] = wrong
            if key not in ("delivery_tag", "properties"):
                changed["properties"]["delivery_tag"] = str(uuid4())
            yield json.dumps(changed).encode()


@pytest.mark.usefixtures("migrated_index")
def test_no_message_ends_the_worker_of_the_index(index):
    queue = Queue(index, "index")
    harmless, last = queue.message_for("archive.sync_due"), queue.message_for("accounts.send_mail")
    index.shell(WAITING_MAIL)
    for message in [*spoiled(harmless), last]:
        queue.put(message)
    serve = index.spawn("serve", "--only", "worker")
    wait_for(lambda: "Still working" in index.log.read_text() or serve.poll() is not None)
    assert "process ended" not in index.log.read_text()
    assert "Still working" in index.log.read_text()


def test_no_message_ends_a_runner(index):
    queue, job = Queue(index, queue_of("cpu")), str(uuid4())
    harmless, last = queue.message_for(RUN_JOB, "no job's id"), queue.message_for(RUN_JOB, job)
    for message in [*spoiled(harmless), last]:
        queue.put(message)
    with index.log.open("w") as log:
        runner = subprocess.Popen([sys.executable, "-c", RUNNER, index.url, queue.url], cwd=ROOT, stderr=log)
    index.callback(stop, runner)
    wait_for(lambda: f"Left job {job}" in index.log.read_text() or runner.poll() is not None)
    assert runner.poll() is None, index.log.read_text()[-2000:]


@pytest.fixture(scope="module")
def tls_redis(tmp_path_factory):
    """Its port, and its certificate, which it signed itself for the name localhost."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
    server = Redis(*options, "--tls-auth-clients", "no").start()
    yield port, certificate
    server.stop()


def send(url):
    # Kombu would reuse a connection that differs only in its TLS options.
    pools.reset()
    Celery(set_as_current=False, changes=broker_settings(url)).send_task("accounts.tidy", queue="index")


@pytest.mark.redis
def test_rediss_refuses_a_certificate_that_no_authority_signed(tls_redis):
    port, _ = tls_redis
    with pytest.raises(OperationalError, match="certificate verify failed"):
        send(f"rediss://localhost:{port}/0")


@pytest.mark.redis
def test_rediss_takes_a_trusted_certificate_only_for_its_own_name(tls_redis, monkeypatch):
    port, certificate = tls_redis
    send(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    send(f"rediss://localhost:{port}/0")
    for query in ("", f"?ssl_ca_certs={certificate}"):
        with pytest.raises(OperationalError, match="mismatch"):
            send(f"rediss://127.0.0.1:{port}/0{query}")
