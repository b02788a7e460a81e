"""The thread that empties the outbox. It lives only while there is something to send."""

from __future__ import annotations

import _thread
import contextlib
import os
import signal
import sys
from collections.abc import Callable
from time import monotonic, sleep, time_ns
from typing import Protocol

from .._boot import native
from .otlp import Attributes
from .outbox import Outbox

_ROUND = 0.25
_POST_TIMEOUT = 10.0
_FLUSH_TIMEOUT = 2.0
_MAX_OPEN = 10_000


class Open(Protocol):
    def tick(self, now: int) -> None:
        """Called in each round while the span is open."""

    def flush(self, final: bool) -> None:
        """Send what is known. If `final`, the span will never end by itself."""


class _Sender:
    def __init__(self) -> None:
        self.outbox = Outbox()
        self.open: dict[Open, None] = {}
        self._running = native.new_lock()
        self._alarm = native.new_lock()
        self._alarm.acquire()
        self._paused = False

    def start(self) -> None:
        if self._running.acquire(False):
            self._paused = False
            try:
                # The threading module does not know this thread, so no one lists or joins it.
                native.start_thread(self._work, (_thread.get_native_id(),))
            except RuntimeError:  # Out of threads, or Python is shutting down.
                self._running.release()

    def wake(self) -> None:
        with contextlib.suppress(RuntimeError):  # It is awake.
            self._alarm.release()

    def _has_work(self) -> bool:
        return not self._paused and (bool(self.open) or not self.outbox.is_empty())

    def _work(self, starter: int) -> None:
        # Under gevent this may be a greenlet, on a thread that is the program's.
        if hasattr(signal, "pthread_sigmask") and _thread.get_native_id() != starter:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            while self._has_work():
                self._alarm.acquire(True, _ROUND)
                with contextlib.suppress(Exception):
                    self._round()
        finally:
            self._running.release()
        if self._has_work():
            self.start()

    def _round(self) -> None:
        now = time_ns()
        for span in self.open.copy():
            span.tick(now)
        self.outbox.send(monotonic() + _POST_TIMEOUT)

    def pause(self) -> None:
        """End the thread if that is quick. Python 3.12 warns of a fork beside a thread."""
        if self._running.locked():
            self._paused = True
            self.wake()
            if self._running.acquire(True, 0.05):
                self._running.release()
                sleep(0.001)  # The system counts the thread a little longer.

    def resume(self) -> None:
        self._paused = False
        if self._has_work():
            self.start()


_sender = _Sender()


def submit(span: str, is_outdated: Callable[[], bool] = bool) -> None:
    _sender.outbox.add(span, is_outdated)
    _sender.start()


def opened(span: Open) -> None:
    if len(_sender.open) >= _MAX_OPEN:
        oldest = next(iter(_sender.open))
        closed(oldest)
        oldest.flush(False)
    _sender.open[span] = None
    _sender.start()


def closed(span: Open) -> None:
    _sender.open.pop(span, None)


def hurry() -> None:
    """Begin the next round at once."""
    _sender.wake()
    _sender.start()


def catch_up() -> Attributes:
    """Send the spans that have ended, on this thread. Returns the process's resource."""
    _sender.outbox.send(monotonic() + _FLUSH_TIMEOUT)
    return _sender.outbox.resource


def flush(final: bool) -> None:
    for span in reversed(_sender.open.copy()):
        with contextlib.suppress(Exception):
            span.flush(final)
    _sender.outbox.send(monotonic() + _FLUSH_TIMEOUT)


def _start_afresh() -> None:
    global _sender
    _sender = _Sender()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)
    if sys.version_info >= (3, 12):
        os.register_at_fork(
            before=lambda: _sender.pause(), after_in_parent=lambda: _sender.resume()
        )
