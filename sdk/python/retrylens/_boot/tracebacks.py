"""Keeps the hooks out of the program's tracebacks."""


def hide_frame(error: BaseException) -> None:
    """Drop the frame that caught the error. From Python 3.11, a bare `raise` leaves it out."""
    caught_at = error.__traceback__
    if caught_at is not None:
        # An exception that is a frozen dataclass refuses an assignment.
        BaseException.with_traceback(error, caught_at.tb_next)
