"""What runs, tool calls and requests share."""

from __future__ import annotations

import os
from time import time_ns

from .._boot import settings
from .._export import otlp, sender
from .._flow import strand
from .._flow.stack import Stack
from . import failures, frames

_OPEN_AFTER = 500_000_000


class Trace:
    """A run's trace id is not fixed until its first request or tool call, which may know better."""

    __slots__ = ("fixed", "id")

    def __init__(self, known: str = "") -> None:
        self.id, self.fixed = known or os.urandom(16).hex(), bool(known)

    def join(self, other: str) -> None:
        if not self.fixed:
            self.id, self.fixed = other, True


class Span:
    kind = otlp.INTERNAL

    def __init__(self, name: str, attributes: otlp.Attributes, stack: Stack = ()) -> None:
        self.name, self.attributes, self.stack = name, attributes, stack
        self.id = os.urandom(8).hex()
        self.start, self.end = time_ns(), 0
        self.failure: str | None = None
        # A run with no request or tool call in it is not worth sending.
        self.used = False
        self.trace = Trace()
        self.parent = ""
        # The innermost span of the hooks around this one. The parent may be the user's instead.
        self.outer: Span | None = None
        self._before: Span | None = None
        self.sent_open = False

    def begin(self) -> None:
        sender.opened(self)

    def use(self) -> None:
        span: Span | None = self
        while span and not span.used:
            span.used = span.trace.fixed = True
            span = span.outer

    def enter(self) -> None:
        before = strand.entered.get()
        self._before = before._before if before and before.end else before
        strand.entered.set(self)

    def leave(self) -> None:
        # A token would fail in another context, where a finalizer may run this.
        if strand.entered.get() is self:
            strand.entered.set(self._before)

    def fail(self, kind: str, message: str) -> None:
        if self.failure is None:
            self.attributes["error.type"], self.failure = kind, message

    def fail_with(self, error: BaseException) -> None:
        if failures.pauses(error):
            self.attributes["error.type"] = type(error).__name__
        elif not failures.only_steers(error):
            self.fail(*failures.describe(error))

    def finish(self, at: int = 0) -> None:
        if not self.end:
            self.end = max(at or time_ns(), self.start)
            sender.closed(self)
            if self.used:
                sender.submit(self.written(self.end))

    def as_open(self, more: otlp.Attributes | None = None) -> str:
        return self.written(self.start, {"retrylens.open": True, **(more or {})})

    def written(self, end: int, more: otlp.Attributes | None = None) -> str:
        more = {"retrylens.frames": frames.write(self.stack), **(more or {})}
        return otlp.span(
            trace=self.trace.id,
            span_id=self.id,
            parent=self.parent,
            name=self.name,
            kind=self.kind,
            start=self.start,
            end=end,
            attributes=self.attributes | more,
            failure=self.failure,
        )

    def tick(self, now: int) -> None:
        """Tell the relay of a span that lasts, in case the process is killed."""
        if settings.RELAY and self.used and not self.sent_open and now - self.start > _OPEN_AFTER:
            self.sent_open = True
            sender.submit(self.as_open(), lambda: self.end > 0)

    def flush(self, final: bool) -> None:
        if final:
            self.abandon()
        else:
            self.tick(self.start + _OPEN_AFTER + 1)

    def abandon(self) -> None:
        self.fail(failures.CANCELLED, "the process ended")
        self.finish()
