"""Finds the span that a new one belongs under."""

from __future__ import annotations

import os
from collections.abc import Callable

from .._boot import settings
from .._flow import strand
from . import theirs
from .span import Span, Trace

# Frameworks that carry their own context tell here which of their invocations is under way.
finders: list[Callable[[], Span | None]] = []


def innermost() -> Span | None:
    found = None
    for span in (strand.entered.get(), *(find() for find in finders)):
        while span and span.end:
            span = span.outer
        if span and (found is None or span.start > found.start):
            found = span
    return found


def put_under(span: Span, outer: Span) -> None:
    span.outer, span.trace, span.parent = outer, outer.trace, outer.id


def place(span: Span, is_model: bool = False) -> bool:
    """Put the span under one of the hooks' or of the user's. False if there is neither."""
    outer, their = innermost(), theirs.current()
    if outer:
        put_under(span, outer)
    if their is None or (outer and outer.start >= their.start):
        return outer is not None
    # A model request has to follow its span to be counted once, if a server may get that span too.
    if their.lone and not (is_model and settings.SERVER):
        return outer is not None
    span.trace.join(their.trace)
    if span.trace.id != their.trace:
        span.trace = Trace(their.trace)
        _copy_labels(span)
    span.parent = their.id
    return True


def _copy_labels(span: Span) -> None:
    """Keeps a span that leaves its run's trace in the same task."""
    outer = span.outer
    while outer:
        for key, value in outer.attributes.items():
            if key.startswith(("retrylens.task.", "retrylens.label.", "gen_ai.conversation.")):
                span.attributes[key] = span.attributes.get(key) or value
        outer = outer.outer


def _fix_before_fork() -> None:
    if span := strand.entered.get():
        span.use()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_fix_before_fork)
