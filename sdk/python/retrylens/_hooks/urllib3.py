"""urllib3 1.26 and 2, beneath its Retry. That covers requests and botocore."""

from __future__ import annotations

from functools import partial
from http.client import HTTPResponse, IncompleteRead
from io import BytesIO
from types import SimpleNamespace
from typing import Any

from .._spans import outgoing
from .._spans.question import Refusal
from .._spans.request import Request
from .chunks import Watch
from .patch import After, Patches, asking

# Its attribute on http.client's response, which is all that version 1 has at first.
_WATCH = "_retrylens_watch"


def _address(pool: Any, url: str) -> str:
    if not url.startswith("/"):  # On its way to a proxy.
        return url
    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    is_usual = pool.port in (None, {"http": 80, "https": 443}.get(pool.scheme))
    return f"{pool.scheme}://{host}{'' if is_usual else f':{pool.port}'}{url}"


def _watch_of(response: Any) -> Watch | None:
    return getattr(getattr(response, "_original_response", None), _WATCH, None)


def _after_read(response: Any, *_args: Any, **_kwargs: Any) -> After | None:
    watch = _watch_of(response)
    if watch is None:
        return None
    watch.is_reading = True

    def after(data: bytes | None, error: BaseException | None) -> None:
        raw, watch.is_reading = response._original_response, False
        if data:
            watch.feed(data)
        if error is not None:
            watch.close(error)
        elif raw.isclosed() or raw.length == 0 or response.chunk_left == 0:
            watch.close(IncompleteRead(b"", raw.length) if raw.length else None)

    return after


def _before_close(response: Any) -> None:
    if watch := _watch_of(response):
        watch.drop()


def install(urllib3: Any, patches: Patches) -> None:
    def end(span: Request, response: Any, error: BaseException | None) -> None:
        if error is not None:
            return span.close(error)
        raw = getattr(response, "_original_response", None) or response
        is_read = raw.isclosed()
        decoded = is_read and getattr(response, "decode_content", False)
        span.answered(response.status, response.headers.items(), decoded)
        if is_read or raw.length == 0:
            span.feed(getattr(response, "_body", None) or b"")
            return span.close()
        setattr(raw, _WATCH, Watch(span, patches))

    def refuse(pool: Any, given: dict[str, Any], refusal: Refusal) -> Any:
        socket: Any = SimpleNamespace(makefile=lambda *_: BytesIO(refusal.on_the_wire()))
        raw = HTTPResponse(socket)
        raw.begin()
        if "response_conn" not in given:  # Version 1 wraps it later.
            return raw
        passed_on = ("retries", "preload_content", "decode_content")
        return urllib3.HTTPResponse(
            raw,
            dict(raw.headers),
            raw.status,
            raw.version,
            reason=raw.reason,
            original_response=raw,
            pool=pool,
            connection=given["response_conn"],
            **{name: given[name] for name in passed_on if name in given},
        )

    def before(pool: Any, _conn: Any, method: str, url: str, *_: Any, **given: Any) -> After | None:
        headers = given.get("headers") or {}
        span = outgoing.begin(
            method.upper(), _address(pool, url), headers.items(), given.get("body")
        )
        return asking(span, partial(refuse, pool, given), partial(end, span)) if span else None

    patches.around(urllib3.HTTPConnectionPool, "_make_request", before)
    for reader in ("_fp_read", "_handle_chunk", "_update_chunk_length"):
        patches.around(urllib3.HTTPResponse, reader, _after_read)
    patches.around(urllib3.HTTPResponse, "close", _before_close)
