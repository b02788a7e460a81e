"""The user's own OpenTelemetry spans. The hooks read them, and never touch a provider."""

from __future__ import annotations

import sys
import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

_MAX_STARTED = 32

# Some instrumentations never make their spans current.
_started: ContextVar[tuple[weakref.ref[Any], ...]] = ContextVar("retrylens.started", default=())


class Theirs(NamedTuple):
    trace: str
    id: str
    start: int
    # A trace of one model call or request, which says nothing of the work around it.
    lone: bool


def _is_open(span: Any) -> bool:
    return span is not None and span.end_time is None


def note_started(span: Any) -> None:
    still_open = [ref for ref in _started.get() if _is_open(ref())]
    _started.set((*still_open[-_MAX_STARTED:], weakref.ref(span)))


def current() -> Theirs | None:
    get_current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if get_current_span is None:
        return None
    span = get_current_span()
    if not span.get_span_context().is_valid:
        span = next(filter(_is_open, (ref() for ref in reversed(_started.get()))), None)
        if span is None:
            return None
    context = span.get_span_context()
    return Theirs(
        f"{context.trace_id:032x}",
        f"{context.span_id:016x}",
        getattr(span, "start_time", 0) or 0,
        getattr(span, "parent", True) is None and _is_one_call(span),
    )


def _is_one_call(span: Any) -> bool:
    return bool(
        span.kind.name == "CLIENT"
        or span.name in ("ChatCompletion", "Messages", "Response", "CreateEmbeddings")
        or span.attributes.get("openinference.span.kind") in ("LLM", "EMBEDDING")
        or span.attributes.get("langfuse.observation.type") in ("generation", "embedding")
    )
