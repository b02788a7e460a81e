"""The user's own OpenTelemetry spans. The hooks read them, and never touch a provider."""

from __future__ import annotations

import sys
import weakref
from contextvars import ContextVar
from typing import Any, NamedTuple

from .._flow import strand

_MAX_STARTED = 32

# Some instrumentations never make their spans current.
_started: ContextVar[tuple[weakref.ref[Any], ...]] = ContextVar("retrylens.started", default=())


class Theirs(NamedTuple):
    trace: str
    id: str
    start: int
    # A trace of one model call or request, which says nothing of the work around it.
    lone: bool


def _is_open(ref: weakref.ref[Any]) -> bool:
    span = ref()
    return span is not None and span.end_time is None


def note_started(span: Any) -> None:
    ref, still_open = weakref.ref(span), list(filter(_is_open, _started.get()))
    _started.set((*still_open[-_MAX_STARTED:], ref))
    # LangChain's asynchronous code starts its spans in a context that ends with the callback.
    strand.here().leave_to_callers(ref, _is_open)


def _last_started() -> Any:
    refs = filter(_is_open, (*_started.get(), *strand.here().left_to_it()))
    spans = [span for ref in refs if (span := ref())]
    return max(reversed(spans), key=lambda span: span.start_time or 0, default=None)


def current() -> Theirs | None:
    get_current_span = getattr(sys.modules.get("opentelemetry.trace"), "get_current_span", None)
    if get_current_span is None:
        return None
    span = get_current_span()
    if not span.get_span_context().is_valid:
        span = _last_started()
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
