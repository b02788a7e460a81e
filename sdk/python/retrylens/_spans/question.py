"""Asks the relay whether a model request may be sent. It decides, and any fault here means yes."""

from __future__ import annotations

import functools
import os
import sys
import time
from typing import Any

from .._boot import settings
from .._boot.tracebacks import is_from_signal
from .._export import otlp, sender
from .._export.post import Endpoint
from .._model.values import parse
from .span import Span

# The relay holds a request for up to five seconds, while others have reserved the rest of a budget.
_PATIENCE = 8.0
# It mostly answers within the first. After that, other tasks and greenlets must have their turn.
_PROMPTLY, _PAUSE = 0.005, 0.005
_UNSENT = "retrylens.unsent"


@functools.cache
def _relay() -> Endpoint:
    return Endpoint("/v1/ask")


def must_ask() -> bool:
    return bool(settings.ALL_CLEAR) and not os.path.exists(settings.ALL_CLEAR)


class Refusal:
    """The answer that takes the provider's place."""

    def __init__(self, status: int, headers: dict[str, str], body: str) -> None:
        self.status, self.body = status, body.encode()
        self.headers = headers | {"content-length": str(len(self.body))}

    def on_the_wire(self) -> bytes:
        lines = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        head = f"HTTP/1.1 {self.status} Bad Request\r\n{lines}connection: close\r\n\r\n"
        return head.encode() + self.body


class Question:
    def __init__(self, request: Span, size: int) -> None:
        self._request, self._answer, self._wait = request, b"", _PROMPTLY
        self._deadline = time.monotonic() + _PATIENCE
        self._connection: Any = None
        spans, outer = [request.as_open({"http.request.body.size": size})], request.outer
        while outer:
            if outer.attributes.get("retrylens.hook") == "run":  # It names the task.
                spans.insert(0, outer.as_open())
            outer = outer.outer
        request.attributes[_UNSENT] = True
        # The relay must know how the last request ended, and what it cost.
        batch = otlp.batch(sender.catch_up(), spans)
        try:
            self._connection = _relay().send(batch, self._deadline)
        except OSError as error:
            if is_from_signal(error):
                raise

    def is_pending(self) -> bool:
        if self._connection is None:
            return False
        wait, self._wait = self._wait, 0.0
        try:
            self._connection.settimeout(wait)
            while part := self._connection.recv(65536):
                self._answer += part
        except OSError as error:
            if is_from_signal(error):
                raise
            is_early = isinstance(error, TimeoutError | BlockingIOError)
            return is_early and time.monotonic() < self._deadline
        return False

    def pause(self) -> None:
        time.sleep(_PAUSE)  # By this name, which gevent replaces.

    async def yield_turn(self) -> None:
        asyncio = sys.modules.get("asyncio")
        library = asyncio if asyncio and asyncio._get_running_loop() else sys.modules["trio"]
        await library.sleep(_PAUSE)

    def outcome(self) -> Refusal | None:
        self.close()
        decision = parse(self._answer.partition(b"\r\n\r\n")[2]) or {}
        request = self._request
        request.attributes |= {**decision.get("attributes", {}), _UNSENT: False}
        request.sent_open = False  # The relay may have a copy that says it is unsent.
        return Refusal(**decision["refusal"]) if "refusal" in decision else None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
