"""On the path of every process of these tests, so that no client library can reach another host, or Docker."""

import sys


def _only_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        is_allowed = arguments[0] in ("127.0.0.1", "localhost", None)
    elif event == "socket.connect":
        address = arguments[1]
        is_allowed = (
            address[0] in ("127.0.0.1", "::1") if isinstance(address, tuple) else "docker.sock" not in str(address)
        )
    else:
        return
    if not is_allowed:
        raise OSError(f"The tests reach only loopback, not {arguments}.")


sys.addaudithook(_only_loopback)
