"""Between the web server and Django. It keeps slow clients and waiting writers from using up the threads for pages.

Requests are received and replies are sent on the event loop, where a slow client costs no thread. Django sees a request
only when all of it has arrived. Requests that write may wait for a lock, so they have threads of their own.
"""

import asyncio
import errno
import io
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from granian.rsgi import RSGIProtocolClosed, RSGIReadError, Scope

from backplane.connection import limit_lock_waits
from kernelindex.busy import QUEUED_SECONDS, SAFE_METHODS, WAIT_SECONDS
from kernelindex.errors import MOST_REQUEST_BYTES, RETRY_SECONDS
from kernelindex.wsgi import application as django

# A client that sends or takes nothing for this long is dropped.
STALL_SECONDS = 60
MOST_BYTES_IN_MEMORY = 2**18
# For all the uploads of one process. The temporary folder is often on the database's disk.
MOST_BYTES_ON_DISK = 8 * MOST_REQUEST_BYTES

limit_lock_waits(WAIT_SECONDS)
# Each of these threads keeps a database connection.
_readers = ThreadPoolExecutor(5, "reader")
_writers = ThreadPoolExecutor(3, "writer")
# This one needs none, so it answers whatever the database does.
_liveness = ThreadPoolExecutor(1, "liveness")

type Environ = dict[str, Any]


@dataclass(slots=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    content: bytes = b""
    # In place of `content`, for a reply that comes in pieces. It has to be closed.
    stream: HttpResponseBase | None = None


class Upload:
    """The body of a request. Only the event loop adds to it and closes it, so the total needs no lock."""

    # Of all the uploads that are under way.
    total_length = 0

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        self.length = 0

    def add(self, piece: bytes) -> None:
        self.length += len(piece)
        Upload.total_length += len(piece)
        if self.length > MOST_BYTES_IN_MEMORY and Upload.total_length > MOST_BYTES_ON_DISK:
            raise OSError(errno.EDQUOT, "Too many others are under way")
        self.file.write(piece)

    def close(self) -> None:
        Upload.total_length -= self.length
        self.file.close()


async def application(scope: Scope, protocol: Any) -> None:
    """An application of RSGI, Granian's own interface, which costs less than ASGI for each request."""
    environ = _environ(scope)
    if scope.method in SAFE_METHODS:
        await _answer(environ, protocol)
        return
    with closing(Upload()) as upload:
        try:
            length = await _receive(protocol, upload, environ.get("CONTENT_LENGTH"))
        except TimeoutError, RSGIReadError:
            protocol.write_str(408, [("content-type", "text/plain")], "The request did not arrive whole.\n")
            return
        except OSError as error:
            headers = [("content-type", "text/plain"), ("retry-after", str(RETRY_SECONDS))]
            protocol.write_str(503, headers, f"The upload was not stored: {error.strerror}.\n")
            return
        environ["CONTENT_LENGTH"] = str(length)
        environ["wsgi.input"] = upload.file
        await _answer(environ, protocol)


def _environ(scope: Scope) -> Environ:
    """The request as WSGI describes one, in which text is bytes read as Latin-1."""
    server_name, _, server_port = scope.server.rpartition(":")
    client_address, _, _ = scope.client.rpartition(":")
    environ: Environ = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": server_name,
        "SERVER_PORT": server_port,
        "REMOTE_ADDR": client_address.strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": io.BytesIO(),
    }
    for name, value in scope.headers.items():
        # A client's X_Forwarded_For would otherwise pass for the proxy's X-Forwarded-For.
        if "_" in name:
            continue
        key = name.upper().replace("-", "_")
        if key not in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            key = f"HTTP_{key}"
        if key in environ:
            separator = ";" if name == "cookie" else ","
            value = f"{environ[key]}{separator}{value}"
        environ[key] = value
    if scope.authority:
        environ.setdefault("HTTP_HOST", scope.authority)
    return environ


async def _receive(protocol: Any, upload: Upload, stated_length: str | None) -> int:
    """Returns the length. A body that is too long is left unread, for Django to refuse."""
    if stated_length and int(stated_length) > MOST_REQUEST_BYTES:
        return int(stated_length)
    reader = protocol.reader()
    ended = False
    while not ended and upload.length <= MOST_REQUEST_BYTES:
        async with asyncio.timeout(STALL_SECONDS):
            piece, ended = await reader.read()
        upload.add(piece)
    upload.file.seek(0)
    return upload.length


async def _answer(environ: Environ, protocol: Any) -> None:
    loop = asyncio.get_running_loop()
    reply = await loop.run_in_executor(_threads_for(environ), _call_django, environ, time.monotonic())
    if reply.stream is None:
        protocol.write_bytes(reply.status, reply.headers, reply.content)
        return
    writer = protocol.writer(reply.status, reply.headers)
    try:
        await _send_pieces(iter(reply.stream), writer)
    except RSGIProtocolClosed, TimeoutError:
        writer.abort()
    finally:
        await loop.run_in_executor(_readers, reply.stream.close)


async def _send_pieces(pieces: Iterator[bytes], writer: Any) -> None:
    loop = asyncio.get_running_loop()
    while True:
        # A piece may be read from the database, so that takes a thread. Waiting for the client does not.
        piece = await loop.run_in_executor(_readers, next, pieces, None)
        if piece is None:
            return
        async with asyncio.timeout(STALL_SECONDS):
            await writer.write_bytes(piece)


def _threads_for(environ: Environ) -> ThreadPoolExecutor:
    if environ["REQUEST_METHOD"] not in SAFE_METHODS:
        return _writers
    if environ["PATH_INFO"] == "/healthz":
        return _liveness
    # The use of an API token is recorded, even by a read.
    return _writers if "HTTP_AUTHORIZATION" in environ else _readers


def _call_django(environ: Environ, arrived: float) -> Reply:
    environ[QUEUED_SECONDS] = time.monotonic() - arrived
    reply = Reply(500, [])

    def start_response(status: str, headers: list[tuple[str, str]]) -> None:
        reply.status = int(status[:3])
        reply.headers = headers

    response = django(environ, start_response)  # type: ignore[arg-type]
    if isinstance(response, HttpResponse):
        reply.content = response.content
        response.close()
    else:
        reply.stream = response
    return reply
