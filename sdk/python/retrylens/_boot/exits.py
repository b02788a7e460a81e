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


def _flush_before(name: str, final: bool) -> None:
    original = getattr(os, name)

    def leave(*args: Any, **kwargs: Any) -> Any:
        try:
            try:
                flush(final)
            finally:
                original(*args, **kwargs)
        except BaseException as error:
            hide_frame(error)
            raise

    leave.__name__, leave.__doc__ = name, original.__doc__
    setattr(os, name, leave)
    if original in os.supports_fd:
        os.supports_fd.add(leave)


def install() -> None:
    # The first to be registered runs last, after the program's own.
    atexit.register(flush)
    _flush_before("_exit", final=True)
    # These two can fail, and then the program goes on.
    _flush_before("execv", final=False)
    _flush_before("execve", final=False)
