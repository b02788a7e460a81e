"""The block of `with retrylens.run(...)`."""

from __future__ import annotations

from collections.abc import Mapping

from .._export.otlp import Attributes
from .._hooks.patch import Patches
from .run import Run

_attempt = Patches("retrylens").attempt


class Block:
    def __init__(self, name: str, task: str | None, labels: Mapping[str, str] | None) -> None:
        self._name, self._task, self._labels = name, task, labels or {}
        self._run: Run | None = None

    def _begin(self) -> None:
        attributes: Attributes = {
            f"retrylens.label.{key}": str(value) for key, value in self._labels.items()
        }
        if self._task is not None:
            attributes["retrylens.task.id"] = str(self._task)
        self._run = Run(str(self._name), "explicit", attributes)
        self._run.enter()

    def __enter__(self) -> None:
        _attempt(self._begin)

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._run:
            _attempt(self._run.close, error)
