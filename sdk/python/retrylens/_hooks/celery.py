"""Celery, through its signals. A job's id stays the same over its retries and deliveries."""

from __future__ import annotations

import weakref
from typing import Any

from .._export import sender
from .._export.otlp import Attributes
from .._spans.run import Run
from .patch import Patches

# By Celery's request, whose attributes a job may well write out as JSON.
_runs: weakref.WeakKeyDictionary[Any, Run] = weakref.WeakKeyDictionary()


def _begin(task: Any, task_id: str) -> None:
    request = task.request
    is_redelivered = (request.delivery_info or {}).get("redelivered")
    attributes: Attributes = {
        "messaging.system": "celery",
        "messaging.message.id": task_id,
        "retrylens.task.id": task_id,
        # The broker says that it delivered before, but not how often.
        "retrylens.delivery": None if is_redelivered else (request.retries or 0) + 1,
    }
    run = _runs[request] = Run(task.name, "queue", attributes)
    run.enter()


def _end(task: Any, outcome: Any, state: str | None) -> None:
    run = _runs.pop(task.request, None)
    if run is None:
        return
    failed = state != "SUCCESS" and isinstance(outcome, BaseException)
    run.close((getattr(outcome, "exc", None) or outcome) if failed else None)
    sender.hurry()  # The pool may end this process without a word.


def install(signals: Any, patches: Patches) -> None:
    def begin(task: Any, task_id: str, **_: Any) -> None:
        patches.attempt(_begin, task, task_id)

    def end(task: Any, retval: Any = None, state: str | None = None, **_: Any) -> None:
        patches.attempt(_end, task, retval, state)

    signals.task_prerun.connect(begin, weak=False)
    signals.task_postrun.connect(end, weak=False)
