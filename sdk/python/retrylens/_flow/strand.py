"""A strand is a thread, a job of a thread pool or an asyncio task, and knows what started it."""

from __future__ import annotations

import _thread
import itertools
import sys
import weakref
from contextvars import ContextVar

from . import stack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .._spans.span import Span

# A task that starts its own successor must not keep all of its forebears.
_MAX_DEPTH = 32
# A callback can be a job of a thread pool, started by a task that its caller waits for.
_CALLBACK_DEPTH, _MAX_LEFT = 2, 32
_clock = itertools.count()

# The innermost span that was entered. It may have ended since.
entered: ContextVar[Span | None] = ContextVar("retrylens.span", default=None)


class Strand:
    __slots__ = (
        "_born",
        "_child",
        "_depth",
        "_last",
        "_left",
        "_parent",
        "_since",
        "_task",
        "ended",
        "origin",
    )

    def __init__(self, parent: Strand | None = None) -> None:
        self.origin: stack.Stack = parent.stack() if parent else ()
        self.ended = False
        self._born = self._since = next(_clock)
        self._last: Span | None = parent.recall() if parent else None
        self._parent = parent if parent and parent._depth < _MAX_DEPTH else None
        self._depth: int = self._parent._depth + 1 if self._parent else 0
        self._child: Strand | None = None
        self._left: tuple[tuple[Any, Strand, int], ...] = ()
        self._task: weakref.ref[Any] | None = None

    def stack(self) -> stack.Stack:
        """Only the strand itself may ask. Beneath a task's coroutine lies the event loop."""
        task = self._task() if self._task else None
        return stack.read(self.origin, getattr(task.get_coro(), "cr_frame", None) if task else None)

    def remember(self, run: Span) -> None:
        """Note the run that this strand works on. When it ends, its parent takes that over.

        It does not if it has since made a request or started another strand that did, for then
        this one works in the background.
        """
        self._last, self._child, self._since = run, None, next(_clock)
        strand = self
        while (parent := strand._parent) and strand._born >= parent._since:
            parent._child, parent._since, strand = strand, strand._born, parent

    def recall(self) -> Span | None:
        child = self._child
        if child and child._has_ended():
            self._last, self._child = child.recall(), None
        return self._last

    def leave_to_callers(self, thing: Any, is_open: Callable[[Any], bool]) -> None:
        """Callbacks run as strands of their own, and what one leaves open is its caller's."""
        strand = self
        for _ in range(_CALLBACK_DEPTH):
            if (parent := strand._parent) is None:
                return
            left = [entry for entry in parent._left[-_MAX_LEFT:] if is_open(entry[0])]
            parent._left, strand = (*left, (thing, strand, next(_clock))), parent

    def left_to_it(self) -> Iterator[Any]:
        """What strands that have ended left to this one, or to a forebear before this began."""
        strand: Strand | None = self
        until = next(_clock)
        while strand:
            yield from (it for it, by, at in strand._left if at < until and by._has_ended())
            until = strand._born
            strand = strand._parent

    def _has_ended(self) -> bool:
        if self._task is None:
            return self.ended
        task = self._task()
        return task is None or bool(task.done())

    def adopt(self, task: Any) -> None:
        self._task = weakref.ref(task)
        _tasks[task] = self


_tasks: weakref.WeakKeyDictionary[Any, Strand] = weakref.WeakKeyDictionary()
# Both by thread. An eager task runs before create_task has returned it.
carried: dict[int, Strand] = {}
starting: dict[int, Strand] = {}
# The strand of a thread or greenlet whose start was not seen.
_unseen: ContextVar[tuple[int, Strand] | None] = ContextVar("retrylens.strand", default=None)


def current() -> Strand | None:
    """None in a callback of an event loop, which works for no strand."""
    asyncio = sys.modules.get("asyncio")
    loop = asyncio._get_running_loop() if asyncio and hasattr(asyncio, "current_task") else None
    thread = _thread.get_ident()
    if asyncio and loop:
        task = asyncio.current_task(loop)
        if task is None:
            return None
        strand = _tasks.get(task)
        if strand is None:
            strand = starting.pop(thread, None) or Strand()
            strand.adopt(task)
        return strand
    if strand := carried.get(thread):
        return strand
    unseen = _unseen.get()
    if unseen is None or unseen[0] != thread:
        _unseen.set(unseen := (thread, Strand()))
    return unseen[1]


def here() -> Strand:
    return current() or Strand()
