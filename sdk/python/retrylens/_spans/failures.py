"""What is reported of an exception."""

from __future__ import annotations

CANCELLED = "cancelled"
MAX_MESSAGE = 2048

# By name, since the hooks import no library.
_PAUSING = {"GraphBubbleUp", "CallDeferred", "ApprovalRequired"}
_STEERING = {"SkipToolExecution", "Ignore"}
_CANCELLING = {"CancelledError", "Cancelled", "GeneratorExit", "KeyboardInterrupt", "GreenletExit"}


def _is(error: BaseException, names: set[str]) -> bool:
    return any(base.__name__ in names for base in type(error).__mro__)


def pauses(error: BaseException) -> bool:
    return _is(error, _PAUSING)


def only_steers(error: BaseException) -> bool:
    return _is(error, _STEERING) or (isinstance(error, SystemExit) and not error.code)


def describe(error: BaseException) -> tuple[str, str]:
    name = type(error).__name__
    if _is(error, _CANCELLING):
        return CANCELLED, name
    try:
        return name, str(error)[:MAX_MESSAGE] or name
    except Exception:
        return name, name
