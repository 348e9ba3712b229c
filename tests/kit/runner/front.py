"""A reverse proxy with TLS in front of the tests' live server, as a real index has."""

import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests import loopback


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        front = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        endpoint = self.path.rpartition("/")[2]
        front.asked.append(endpoint)
        if front.errors:
            self.send_error(front.errors.pop(0))
            return
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
        reply = loopback.post(front.behind + self.path, content=body, headers=headers)
        if endpoint in front.answers_to_lose:
            front.answers_to_lose.remove(endpoint)
            return
        self.send_response(reply.status_code)
        self.send_header("Content-Length", len(reply.content))
        self.end_headers()
        self.wfile.write(reply.content)

    def log_message(self, *_):
        pass


@contextmanager
def tls_front(behind, folder):
    """It answers the next requests with the statuses in `errors`, and drops the answers in `answers_to_lose`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as front:
        front.behind = behind
        front.url = f"https://127.0.0.1:{front.server_port}"
        front.asked, front.errors, front.answers_to_lose = [], [], []
        front.certificate, key_file = _write_certificate(folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(front.certificate, key_file)
        front.socket = context.wrap_socket(front.socket, server_side=True)
        # Closing it then waits for the requests that are under way.
        front.daemon_threads = False
        threading.Thread(target=front.serve_forever, args=[0.02]).start()
        try:
            yield front
        finally:
            front.shutdown()


def _write_certificate(folder):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    for_loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(for_loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    certificate_file, key_file = folder / "certificate.pem", folder / "tls-key.pem"
    certificate_file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return certificate_file, key_file
