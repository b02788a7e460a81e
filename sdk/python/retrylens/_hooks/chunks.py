"""Iterators that pass a body on, chunk by chunk, and show each to its request.

They are no generators, since an event loop that shuts down closes all generators at once, and
one that is closed while it closes another is an error.
"""

from __future__ import annotations

from typing import Any

from .._boot.tracebacks import hide_frame
from .._spans.request import Request
from .patch import Patches


class Watch:
    """Ends its request when the client has let go of the response without closing it."""

    def __init__(self, request: Request, patches: Patches) -> None:
        self._request, self._attempt = request, patches.attempt
        # A client may close the response on its way to raising the error that tells why.
        self.is_reading = False

    def feed(self, data: bytes) -> None:
        self._attempt(self._request.feed, data)

    def close(self, error: BaseException | None = None) -> None:
        ran_out = isinstance(error, StopIteration | StopAsyncIteration)
        self._attempt(self._request.close, None if ran_out else error)

    def drop(self) -> None:
        if not self.is_reading:
            self._attempt(self._request.drop)

    def __del__(self) -> None:
        if not self._request.end:
            self._attempt(self._request.abandon)


class Chunks:
    def __init__(self, inner: Any, watch: Watch) -> None:
        self._inner, self._watch = inner, watch

    def __iter__(self) -> Chunks:
        return self

    def __next__(self) -> Any:
        try:
            chunk = next(self._inner)
        except BaseException as error:
            hide_frame(error)
            self._watch.close(error)
            raise
        self._watch.feed(chunk)
        return chunk

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)


class AsyncChunks:
    def __init__(self, inner: Any, watch: Watch) -> None:
        self._inner, self._watch = inner, watch

    def __aiter__(self) -> AsyncChunks:
        return self

    async def __anext__(self) -> Any:
        try:
            chunk = await self._inner.__anext__()
        except BaseException as error:
            hide_frame(error)
            self._watch.close(error)
            raise
        self._watch.feed(chunk)
        return chunk

    # With these three it counts as an AsyncGenerator, which httpx2 then closes.
    def asend(self, value: Any) -> Any:
        return self._inner.asend(value)

    def athrow(self, *error: Any) -> Any:
        return self._inner.athrow(*error)

    async def aclose(self) -> None:
        if hasattr(self._inner, "aclose"):
            await self._inner.aclose()
