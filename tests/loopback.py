"""Single HTTP requests to a server that a test has started. They take the arguments of httpx's own functions."""

import ssl
from functools import partial

import httpx

_request = partial(
    httpx.request,
    # A server's first answer can take seconds on a busy machine.
    timeout=60,
    # No proxy stands in between.
    trust_env=False,
    # None of these servers speaks TLS, and httpx would load every authority's certificate for each request.
    verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
)

get = partial(_request, "GET")
head = partial(_request, "HEAD")
post = partial(_request, "POST")
