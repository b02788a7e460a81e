"""The spans that wait to be sent, and the news of what was lost.

It takes no lock: a span can end in a finalizer or a signal handler, at any point of any thread.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from time import monotonic, time_ns

from . import otlp
from .post import Endpoint

_MAX_BYTES = 8 << 20
_BATCH_BYTES = 1 << 20

# The libraries for which a hook stepped aside, with their versions.
blind: dict[str, str] = {}


class Outbox:
    def __init__(self) -> None:
        self._endpoint = Endpoint()
        self.resource = otlp.new_resource()
        self._numbers = itertools.count()
        # A span stays until it is acknowledged, so a flush need not wait for a batch under way.
        self._spans: dict[int, str] = {}
        self._bytes = 0
        self._dropped = 0
        self._told_blind = 0

    def add(self, span: str, is_outdated: Callable[[], bool] = bool) -> None:
        if self._bytes + len(span) > _MAX_BYTES:
            self._dropped += 1
        else:
            number = next(self._numbers)
            self._bytes += len(span)
            self._spans[number] = span
            # Asked only now, since until now another thread could have added a newer version.
            if is_outdated():
                self._spans.pop(number, None)

    def is_empty(self) -> bool:
        return not self._spans and not self._dropped and self._told_blind == len(blind)

    def send(self, deadline: float) -> None:
        more = not self.is_empty()
        while more and monotonic() < deadline:
            more = self._send_batch(deadline)

    def _send_batch(self, deadline: float) -> bool:
        """Returns whether the next batch should follow at once."""
        waiting, size = self._spans.copy(), 0
        batch: dict[int, str] = {}
        for number, span in waiting.items():
            if size >= _BATCH_BYTES:
                break
            batch[number], size = span, size + len(span)
        # Taken out now, so that a flush beside this batch does not report them too.
        dropped, self._dropped, libraries = self._dropped, 0, list(blind.values())
        news: otlp.Attributes = {
            "retrylens.dropped": dropped,
            "retrylens.blind": ",".join(libraries),
        }
        body = otlp.batch(self.resource | news, batch.values() or [_notice()])
        status = self._endpoint.post(body, deadline)
        if status in (0, 429) or status >= 500:
            self._dropped += dropped
            return False
        for number in batch:
            self._spans.pop(number, None)
        self._bytes = sum(map(len, self._spans.copy().values()))
        if status >= 300:
            self._dropped += dropped + len(batch)
            return False
        self._told_blind = len(libraries)
        return len(batch) < len(waiting)


def _notice() -> str:
    now = time_ns()
    return otlp.span(
        trace=os.urandom(16).hex(),
        span_id=os.urandom(8).hex(),
        name="retrylens.notice",
        start=now,
        end=now,
        attributes={},
    )
