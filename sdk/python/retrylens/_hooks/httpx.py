"""httpx and httpx2.

A request is reported at the transport that sends it, since another transport above it may retry.
The client reports those that reach no hook, as with a mock or a transport of a library's own.
"""

from __future__ import annotations

from functools import partial
from time import time_ns
from typing import Any

from .._spans import outgoing
from .._spans.question import Refusal
from .._spans.request import Request
from .chunks import AsyncChunks, Chunks, Watch
from .patch import After, Patches, asking


def _begin(request: Any) -> Request | None:
    body = getattr(request, "_content", request.stream)
    return outgoing.begin(request.method, str(request.url), request.headers.raw, body)


def install(httpx: Any, patches: Patches) -> None:
    class Stream:
        def __init__(self, inner: Any, watch: Watch) -> None:
            self._inner, self._watch = inner, watch

        def __getattr__(self, name: str) -> Any:
            return getattr(object.__getattribute__(self, "_inner"), name)

    class SyncStream(Stream, httpx.SyncByteStream):  # type: ignore[misc]
        def __iter__(self) -> Chunks:
            return Chunks(iter(self._inner), self._watch)

        def close(self) -> None:
            self._watch.drop()
            self._inner.close()

    class AsyncStream(Stream, httpx.AsyncByteStream):  # type: ignore[misc]
        def __aiter__(self) -> AsyncChunks:
            return AsyncChunks(self._inner.__aiter__(), self._watch)

        def aclose(self) -> Any:
            self._watch.drop()
            return self._inner.aclose()

    def end(
        span: Request, stream: type[Stream], response: Any, error: BaseException | None
    ) -> None:
        if error is not None:
            return span.close(error)
        is_read = hasattr(response, "_content")
        span.answered(response.status_code, response.headers.raw, decoded=is_read)
        if is_read:
            span.feed(response.content)
            return span.close()
        response.stream = stream(response.stream, Watch(span, patches))

    def refuse(refusal: Refusal) -> Any:
        # A response that is made from `content` counts as closed, and is never given its time.
        body = httpx.ByteStream(refusal.body)
        return httpx.Response(refusal.status, headers=refusal.headers, stream=body)

    def hook(transport: Any, handle: str, client: Any, stream: type[Stream]) -> None:
        def at_transport(_transport: Any, request: Any) -> After | None:
            span = _begin(request)
            return asking(span, refuse, partial(end, span, stream)) if span else None

        def at_client(_client: Any, request: Any) -> After:
            above, start = outgoing.sent_beneath.get(), time_ns()
            beneath: list[bool] = []
            outgoing.sent_beneath.set(beneath)

            def after(response: Any, error: BaseException | None) -> None:
                outgoing.sent_beneath.set(above)
                if beneath and above is not None:
                    above.append(True)
                if not beneath and (span := _begin(request)):
                    span.backdate(start)
                    end(span, stream, response, error)

            return after

        patches.around(transport, handle, at_transport, awaited=stream is AsyncStream)
        patches.around(client, "_send_single_request", at_client, awaited=stream is AsyncStream)

    hook(httpx.HTTPTransport, "handle_request", httpx.Client, SyncStream)
    hook(httpx.AsyncHTTPTransport, "handle_async_request", httpx.AsyncClient, AsyncStream)
