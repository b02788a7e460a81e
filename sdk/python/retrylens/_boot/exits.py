"""Sends what is left on every way out of the process that runs Python code."""

from __future__ import annotations

import atexit
import os
import sys

from .tracebacks import hide_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def flush(final: bool = True) -> None:
    sender = sys.modules.get("retrylens._export.sender")
    try:
        if sender:  # Else nothing was ever recorded.
            sender.flush(final)
    except Exception:
        return


class _Exit:
    """Stands for a function of `os`. Like that, it can be pickled and never becomes a method."""

    def __init__(self, name: str, final: bool) -> None:
        self._original, self._final = getattr(os, name), final
        self.__name__, self.__module__, self.__doc__ = name, "os", self._original.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        try:
            try:
                flush(self._final)
            finally:
                self._original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise

    def __reduce__(self) -> str:
        return self.__name__


def _flush_before(name: str, final: bool) -> None:
    replacement = _Exit(name, final)
    if getattr(os, name) in os.supports_fd:
        os.supports_fd.add(replacement)
    setattr(os, name, replacement)


def install() -> None:
    # The first to be registered runs last, after the program's own.
    atexit.register(flush)
    _flush_before("_exit", final=True)
    # These two can fail, and then the program goes on.
    _flush_before("execv", final=False)
    _flush_before("execve", final=False)
