"""Notes the spans that the user's OpenTelemetry SDK starts, as some never become current."""

from __future__ import annotations

from typing import Any

from .._spans import theirs
from .patch import Patches


def _start(span: Any, *_: Any, **_given: Any) -> None:
    theirs.note_started(span)


def install(module: Any, patches: Patches) -> None:
    patches.around(module.Span, "start", _start)
