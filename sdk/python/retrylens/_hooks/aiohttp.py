"""aiohttp, beneath its redirects, its middlewares and its own resend on a stale connection."""

from __future__ import annotations

import asyncio
import weakref
from functools import partial
from typing import Any

from .._spans import outgoing
from .._spans.question import Refusal
from .._spans.request import Request
from .chunks import Watch
from .patch import After, Patches, asking

# How a body begins that aiohttp has decompressed already, which it does unless told not to.
_PLAIN = (b"{", b"[", b"data:", b"event:", b":")


class _Nowhere(asyncio.Transport):
    """The connection of a refused request."""

    def _ignore(self, *_: Any, **_kwargs: Any) -> None:
        return None

    write = writelines = close = abort = pause_reading = resume_reading = _ignore

    def is_closing(self) -> bool:
        return False


class _Reading:
    """Holds the answer's head back until the first bytes show whether they are compressed."""

    def __init__(self, span: Request, response: Any, patches: Patches) -> None:
        self._span, self._head = span, (response.status, response.raw_headers)
        self.watch = Watch(span, patches)
        if "content-encoding" not in response.headers:
            self.feed(b"")

    def feed(self, data: bytes) -> None:
        if not self._span.status:
            self._span.answered(*self._head, decoded=data.startswith(_PLAIN))
        self._span.feed(data)

    def end(self, error: BaseException | None) -> None:
        self.feed(b"")
        # This is the error that aiohttp leaves on a response that its caller closes.
        if type(error).__name__ == "ClientConnectionError":
            self.watch.drop()
        else:
            self.watch.close(error)


def install(aiohttp: Any, patches: Patches) -> None:
    # By aiohttp's request and then its response, until the answer's head has come.
    under_way: weakref.WeakKeyDictionary[Any, Request] = weakref.WeakKeyDictionary()
    # By the address of a reader, which has no room for an attribute.
    readings: dict[int, _Reading] = {}
    plain = aiohttp.StreamReader

    class StreamReader(plain):  # type: ignore[misc, valid-type]
        __slots__ = ()

        def feed_data(self, data: bytes, *args: Any, **kwargs: Any) -> Any:
            if reading := readings.get(id(self)):
                patches.attempt(reading.feed, data)
            return super().feed_data(data, *args, **kwargs)

        def feed_eof(self) -> Any:
            self._end(None)
            return super().feed_eof()

        def set_exception(self, exc: BaseException, *args: Any, **kwargs: Any) -> Any:
            self._end(exc)
            return super().set_exception(exc, *args, **kwargs)

        def _end(self, error: BaseException | None) -> None:
            if reading := readings.pop(id(self), None):
                patches.attempt(reading.end, error)

        def __del__(self) -> None:
            readings.pop(id(self), None)

    def refuse(connector: Any, req: Any, refusal: Refusal) -> Any:
        protocol = connector._factory()
        protocol.connection_made(_Nowhere())
        protocol.data_received(refusal.on_the_wire())  # It is kept until the answer is awaited.
        connection = aiohttp.connector.Connection
        return connection(connector, req.connection_key, protocol, connector._loop)

    def connect(connector: Any, req: Any, *_: Any, **_kwargs: Any) -> After | None:
        body = getattr(req.body, "_value", req.body)
        span = outgoing.begin(req.method, str(req.url), req.headers.items(), body)
        if span is None:
            return None
        under_way[req] = span
        instead = partial(refuse, connector, req)
        return asking(span, instead, lambda _, error: None if error is None else span.close(error))

    def send(req: Any, *_: Any, **_kwargs: Any) -> After | None:
        span = under_way.pop(req, None)
        if span is None:
            return None
        return lambda got, error: under_way.setdefault(got, span) if got else span.close(error)

    def start(response: Any, *_: Any, **_kwargs: Any) -> After | None:
        span = under_way.pop(response, None)
        if span is None:
            return None
        return lambda _, error: read(span, response) if error is None else span.close(error)

    def read(span: Request, response: Any) -> None:
        reading, reader = _Reading(span, response, patches), response.content
        for data in getattr(reader, "_buffer", ()):
            reading.feed(data)
        if reader.is_eof() or reader.exception() or type(reader) is not plain:
            return reading.end(reader.exception())
        readings[id(reader)] = reading
        reader.__class__ = StreamReader

    patches.around(aiohttp.BaseConnector, "connect", connect, awaited=True)
    patches.around(aiohttp.ClientRequest, "send", send, awaited=True)
    patches.around(aiohttp.ClientResponse, "start", start, awaited=True)
