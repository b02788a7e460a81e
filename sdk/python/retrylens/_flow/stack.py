"""Reads the stack without keeping a frame, or any variable of one, alive."""

from __future__ import annotations

import itertools
import sys
from types import CodeType, FrameType

from .places import Function, place_of

# An entry is a function of the user's or a library's name, its invocation, and its line.
Entry = tuple[Function | str, int, int]
Stack = tuple[Entry, ...]

_MAX_ENTRIES = 32
_MAX_FRAMES = 1000
_MAX_PLACES = 20_000

# Frames of these outlive a request or a job, so sharing one does not relate two requests.
_SERVERS = frozenset(
    {"aiohttp", "anyio", "awslambdaric", "billiard", "celery", "cheroot", "daphne", "django"}
    | {"dramatiq", "flask", "gevent", "granian", "gunicorn", "hypercorn", "kombu", "rq"}
    | {"streamlit", "tornado", "trio", "uvicorn", "waitress", "werkzeug", "_pytest", "pluggy"}
)
# The same, in the standard library. A stack begins at them.
_ACCEPTS = frozenset({"socketserver", "http.server", "wsgiref.handlers", "unittest.case"})


class _Call(int):
    """The number of an invocation, kept in its frame's `f_trace` so that it dies with the frame.

    A frame's address would not do, since the next invocation usually gets the same one. Python
    calls `f_trace` only once a debugger is on.
    """

    __slots__ = ()

    def __call__(self, *_: object) -> None:
        return None


_numbers = itertools.count(1)
# By address, since equal code of two files compares equal. The value keeps the address in use.
_places: dict[int, tuple[Function | str | None, bool, CodeType]] = {}


def _call_of(frame: FrameType) -> int:
    call = frame.f_trace
    if call is None and sys.gettrace() is None:
        call = frame.f_trace = _Call(next(_numbers))
    return call if isinstance(call, _Call) else 0


def read(origin: Stack, root: FrameType | None) -> Stack:
    """The caller's stack from the frame `root` inward, on top of the stack that started it."""
    entries: list[Entry] = []
    frame: FrameType | None = sys._getframe(1)
    library, outermost = "", None
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        code = frame.f_code
        place, accepts, _code = _places.get(id(code)) or _learn(frame)
        if accepts:
            origin = ()
            break
        if place is not None:
            if outermost is not None and place != library:
                entries.append((library, _call_of(outermost), 0))
                outermost = None
            if isinstance(place, str):
                library, outermost = place, frame
            else:
                entries.append((place, _call_of(frame), frame.f_lineno or 0))
        frame = None if frame is root else frame.f_back
    if outermost is not None and not (origin and origin[-1][0] == library):
        entries.append((library, _call_of(outermost), 0))
    entries.reverse()
    return (*origin, *entries)[-_MAX_ENTRIES:]


def _learn(frame: FrameType) -> tuple[Function | str | None, bool, CodeType]:
    if len(_places) >= _MAX_PLACES:
        _places.clear()
    code, module = frame.f_code, frame.f_globals.get("__name__")
    known = _places[id(code)] = (place_of(code, module), module in _ACCEPTS, code)
    return known


def parting(earlier: Stack, later: Stack) -> tuple[Stack, Stack] | None:
    """Both stacks from the innermost invocation that they share, if that is one caller's."""
    if earlier and later and not later[-1][1]:
        return earlier, later  # Under a debugger or a coverage tool, the strand alone must do.
    depths = {call: depth for depth, (_, call, _) in enumerate(earlier) if call}
    for depth in reversed(range(len(later))):
        place, call, _ = later[depth]
        if call in depths:
            return None if place in _SERVERS else (earlier[depths[call] :], later[depth:])
    return None
