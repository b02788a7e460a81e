"""The block of `with retrylens.run(...)`."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from .._export.otlp import Attributes
from .run import Run


class Block:
    def __init__(self, name: str, task: str | None, labels: Mapping[str, str] | None) -> None:
        self._name, self._task, self._labels = name, task, labels
        self._run: Run | None = None

    def __enter__(self) -> None:
        with contextlib.suppress(Exception):
            attributes: Attributes = {
                f"retrylens.label.{key}": str(value) for key, value in (self._labels or {}).items()
            }
            if self._task is not None:
                attributes["retrylens.task.id"] = str(self._task)
            self._run = Run(str(self._name), "explicit", attributes)
            self._run.enter()

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        with contextlib.suppress(Exception):
            if self._run:
                self._run.close(error)
