"""A test's process may connect only to this machine."""

import socket
from unittest.mock import Mock

import pytest
from pytest_socket import SocketConnectBlockedError


@pytest.mark.filterwarnings("ignore:A test tried to use socket")
@pytest.mark.parametrize("host", ["192.0.2.1", "2001:db8::1", "example.invalid"])
def test_a_connection_beyond_loopback_is_refused(host):
    # It is no socket, so nothing would be sent even without the guard: `connect` would raise a TypeError.
    stand_in = Mock(family=socket.AF_INET)
    with pytest.raises(SocketConnectBlockedError, match=host):
        socket.socket.connect(stand_in, (host, 443))


def test_a_connection_on_loopback_is_made():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        assert client.getpeername() == server.getsockname()
