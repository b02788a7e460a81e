"""Lets a new thread or task know the stack and the run that started it."""

from __future__ import annotations

import _thread

from .._boot.tracebacks import hide_frame
from .._flow import strand
from .._flow.strand import Strand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .patch import After, Patches


class _Carrier:
    """Runs a function as a strand. To all else it looks like that function."""

    __slots__ = ("_function", "_span", "_strand")

    def __init__(self, function: Any) -> None:
        self._function, self._strand = function, Strand(strand.current())
        # Unlike a task, a thread inherits no context variable.
        self._span = strand.entered.get()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        thread = _thread.get_ident()
        outer = strand.carried.get(thread)
        strand.carried[thread] = self._strand
        token = strand.entered.set(self._span)
        try:
            return self._function(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise
        finally:
            self._strand.ended = True
            strand.entered.reset(token)
            if outer:
                strand.carried[thread] = outer
            else:
                strand.carried.pop(thread, None)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_function"), name)


def threads(module: Any, patches: Patches) -> None:
    def before(thread: Any) -> None:
        # A subclass with its own run() is some library's worker, which serves many runs.
        target = getattr(thread, "_target", None)
        if target and getattr(target, "__module__", "") != "concurrent.futures.thread":
            thread._target = _Carrier(target)

    patches.around(module.Thread, "start", before)


def pools(module: Any, patches: Patches) -> None:
    def wrap(submit: Any) -> Any:
        def carried(pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
            # A pool of interpreters pickles its jobs.
            if type(pool).__name__ != "InterpreterPoolExecutor":
                function = patches.attempt(_Carrier, function) or function
            try:
                return submit(pool, function, *args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise

        return carried

    patches.replace(module.ThreadPoolExecutor, "submit", wrap)


def _before_task(*_args: Any, **_kwargs: Any) -> After:
    thread, started = _thread.get_ident(), Strand(strand.current())
    strand.starting[thread] = started

    def after(task: Any, _error: BaseException | None) -> None:
        strand.starting.pop(thread, None)
        if task is not None:
            started.adopt(task)

    return after


def tasks(module: Any, patches: Patches) -> None:
    patches.around(module.BaseEventLoop, "create_task", _before_task)


def uvloop_tasks(module: Any, patches: Patches) -> None:
    patches.around(module.Loop, "create_task", _before_task)
