"""Keeps the hooks out of the way of the program's exceptions."""

import sys


def hide_frame(error: BaseException) -> None:
    """Drop the frame that caught the error. From Python 3.11, a bare `raise` leaves it out."""
    caught_at = error.__traceback__
    if caught_at is not None:
        # An exception that is a frozen dataclass refuses an assignment.
        BaseException.with_traceback(error, caught_at.tb_next)


def is_from_signal(error: BaseException) -> bool:
    """A signal's handler runs at any point, and a time limit that it raises must not be lost."""
    signal = sys.modules["_signal"]
    handlers = map(signal.getsignal, range(1, signal.NSIG))
    codes = [getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers]
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code not in codes:
        traceback = traceback.tb_next
    return traceback is not None
