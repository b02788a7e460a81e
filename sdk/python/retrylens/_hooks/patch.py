"""Wraps a library's functions, so that no fault of a hook can reach the program."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable

from .._boot.tracebacks import hide_frame, is_from_signal
from .._flow.places import library_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from .._spans.question import Question, Refusal
    from .._spans.request import Request

# `Before` is given a function's arguments, and `After` its result or its exception.
After = Callable[["Any", BaseException | None], object]
Before = Callable[..., "After | None"]

_COROUTINE = 0x80


class _Asking:
    """An `After` whose function is called only if the relay lets its request pass."""

    def __init__(self, question: Question, instead: Callable[[Refusal], Any], after: After) -> None:
        self.question, self.instead, self._after = question, instead, after

    def __call__(self, result: Any, error: BaseException | None) -> object:
        self.question.close()
        return self._after(result, error)


def asking(span: Request, instead: Callable[[Refusal], Any], after: After) -> After:
    """`instead` makes what the function would have returned for such an answer."""
    question = span.question()
    return _Asking(question, instead, after) if question else after


def install_hook(library: str, module: ModuleType, file: str, function: str) -> None:
    """Apply all of a hook's patches, or none."""
    patches = Patches(library)
    try:
        __import__(f"{__package__}.{file}")
        getattr(sys.modules[f"{__package__}.{file}"], function)(module, patches)
        for owner, name, replacement in patches.planned:
            setattr(owner, name, replacement)
    except Exception:
        # A package of the user's own may well be called `agents`.
        if library != "agents" or library_of(module.__file__ or "", library):
            step_aside(library)


def step_aside(library: str) -> None:
    """Have the process's runs marked as blind to what this library does."""
    try:
        from .._export import outbox, sender

        if library not in outbox.blind:
            version = getattr(sys.modules.get(library), "__version__", "")
            outbox.blind[library] = f"{library} {version}".strip()
            sender.hurry()
    except Exception:
        return


class Patches:
    def __init__(self, library: str) -> None:
        self.library = library
        self.planned: list[tuple[Any, str, Any]] = []

    def attempt(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Run code of the hook's own."""
        try:
            return function(*args, **kwargs)
        except Exception as error:
            if is_from_signal(error):
                raise
            step_aside(self.library)
            return None

    def replace(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        original = getattr(owner, name)
        # httpx2 can take httpx's name too.
        if not any(getattr(layer, "_retrylens", None) is layer for layer in _layers(original)):
            replacement = functools.update_wrapper(wrap(original), original)
            replacement._retrylens = replacement  # type: ignore[attr-defined]
            self.planned.append((owner, name, replacement))

    def around(self, owner: Any, name: str, before: Before, *, awaited: bool = False) -> None:
        """Watch a function. It gets its arguments, and its caller its outcome, as they are."""
        flags = (getattr(layer, "__code__", None) for layer in _layers(getattr(owner, name)))
        if awaited != any(code and code.co_flags & _COROUTINE for code in flags):
            raise TypeError(f"{name} is not the function that this hook knows")
        wrap = self._around_coroutine if awaited else self._around_function
        self.replace(owner, name, functools.partial(wrap, before))

    def _refusal(self, asking: _Asking) -> Any:
        refusal = self.attempt(asking.question.outcome)
        return refusal and self.attempt(asking.instead, refusal)

    def _around_function(self, before: Before, original: Any) -> Any:
        def watched(*args: Any, **kwargs: Any) -> Any:
            after = self.attempt(before, *args, **kwargs)
            try:
                result = None
                if isinstance(after, _Asking):
                    while self.attempt(after.question.is_pending):
                        after.question.pause()
                    result = self._refusal(after)
                if result is None:
                    result = original(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                if after:
                    self.attempt(after, None, error)
                raise
            if after:
                self.attempt(after, result, None)
            return result

        return watched

    def _around_coroutine(self, before: Before, original: Any) -> Any:
        async def watched(*args: Any, **kwargs: Any) -> Any:
            after = self.attempt(before, *args, **kwargs)
            try:
                result = None
                if isinstance(after, _Asking):
                    while self.attempt(after.question.is_pending):
                        await after.question.yield_turn()
                    result = self._refusal(after)
                if result is None:
                    result = await original(*args, **kwargs)
            except BaseException as error:
                hide_frame(error)
                if after:
                    self.attempt(after, None, error)
                raise
            if after:
                self.attempt(after, result, None)
            return result

        return watched


def _layers(function: Any) -> list[Any]:
    layers = [function]
    while len(layers) < 16 and (inner := getattr(layers[-1], "__wrapped__", None)):
        layers.append(inner)
    return layers
