"""Posts a batch over a bare socket.

Tracers, cassettes and mocks patch http.client, and would take these requests for the agent's.
"""

from __future__ import annotations

import _socket
import encodings.idna  # noqa: F401 (an import on the sender's thread could deadlock a fork)
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from .._boot import settings

# A program that restores SIGPIPE's default would die of a server that hangs up.
_NO_SIGNAL = getattr(_socket, "MSG_NOSIGNAL", 0)


class Endpoint:
    def __init__(self, route: str = "/v1/traces") -> None:
        address = settings.ENDPOINT
        url = urlsplit(address if "://" in address else "http://" + address)
        self._secure = url.scheme == "https"
        self._host, self._port = url.hostname or "", url.port or (443 if self._secure else 80)
        self._tls: Any = None
        self._addresses: list[Any] = []
        if self._secure:
            import socket
            import ssl

            self._socket, self._new_tls = socket.socket, ssl.create_default_context
        path = url.path.rstrip("/").removesuffix("/v1/traces") + route
        token = f"Authorization: Bearer {settings.TOKEN}\r\n" if settings.TOKEN else ""
        self._head = (
            f"POST {path} HTTP/1.1\r\nHost: {url.netloc.rpartition('@')[2]}\r\n{token}"
            "Content-Type: application/json\r\nConnection: close\r\nContent-Length: "
        ).encode()

    def send(self, body: bytes, deadline: float) -> Any:
        """The connection on which the answer will come. Raises OSError."""
        try:
            connection = self._connect(deadline)
        except OSError:
            self._addresses = []
            raise
        try:
            request = b"%b%d\r\n\r\n%b" % (self._head, len(body), body)
            connection.settimeout(_left(deadline))
            connection.sendall(request, 0 if self._secure else _NO_SIGNAL)
        except BaseException:
            connection.close()
            raise
        return connection

    def post(self, body: bytes, deadline: float) -> int:
        """The answer's status, or 0 if none came in time."""
        try:
            connection = self.send(body, deadline)
        except OSError:
            return 0
        try:
            answer = b""
            while len(answer) < len("HTTP/1.1 200"):
                connection.settimeout(_left(deadline))
                if not (part := connection.recv(4096)):
                    return 0
                answer += part
            return int(answer[9:12])
        except (OSError, ValueError):
            return 0
        finally:
            connection.close()

    def _connect(self, deadline: float) -> Any:
        if not self._addresses:
            self._addresses = _socket.getaddrinfo(self._host, self._port, 0, _socket.SOCK_STREAM)
        for family, kind, protocol, _, address in self._addresses:
            connection: Any = _socket.socket(family, kind, protocol)
            try:
                connection.settimeout(_left(deadline))
                connection.connect(address)
                if not self._secure:
                    return connection
                self._tls = self._tls or self._new_tls()
                connection = self._socket(fileno=connection.detach())
                connection.settimeout(_left(deadline))
                return self._tls.wrap_socket(connection, server_hostname=self._host)
            except OSError:
                connection.close()
        raise ConnectionError


def _left(deadline: float) -> float:
    return max(deadline - monotonic(), 0.001)
