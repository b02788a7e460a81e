"""Reports every attempt of an LLM agent to retrylens.

Importing the package turns it on, if RETRYLENS_SERVER is set or `retrylens run` started the
program. Otherwise it does nothing.
"""

from __future__ import annotations

from ._boot import exits as _exits
from ._boot import libraries as _libraries
from ._boot import settings as _settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from contextlib import AbstractContextManager
del TYPE_CHECKING

__all__ = ["flush", "run"]


def run(
    name: str, *, task: str | None = None, labels: Mapping[str, str] | None = None
) -> AbstractContextManager[None]:
    """Make all that happens in a `with` block one run, in synchronous or asynchronous code.

    Runs with the same `task` are one job, such as a ticket. `labels` are for filters and totals.
    """
    if not _settings.ENDPOINT:
        from contextlib import nullcontext

        return nullcontext()
    from ._spans.explicit import Block

    return Block(name, task, labels)


def flush() -> None:
    """Send what has been recorded, and wait two seconds at most.

    This is for hosts that freeze a process between requests. AWS Lambda needs no call.
    """
    _exits.flush(final=False)


if _settings.ENDPOINT:
    _exits.install()
    _libraries.install()
