"""Decides whether a request is reported, and whether it is a model's."""

from __future__ import annotations

from contextvars import ContextVar
from urllib.parse import urlsplit

from .._flow import strand
from .._flow.stack import Stack
from .._model import api
from .._model.encoding import decoder
from .._model.prompt import Prompt
from .._model.values import MAX_BODY, fingerprint, lookup, parse
from . import placing
from .headers import Headers, lowered
from .request import Request

# A model request has its prompt's fingerprint too, and an upload is not worth the time.
_MAX_HASHED = 1 << 20
_CLIENTS = {"httpx", "httpx2", "urllib3", "requests", "aiohttp", "wrapt"}
# Sentry and Datadog do not belong here: they patch the clients, and so are on every stack.
_TELEMETRY = {"langsmith", "langfuse", "posthog", "braintrust"}
_TELEMETRY_PATHS = ("/v1/traces", "/v1/logs", "/v1/metrics", "/traces/ingest", "/envelope/")

# A client that leaves the sending to a transport puts a list here, and sees from it whether a
# hook further down has reported the request.
sent_beneath: ContextVar[list[bool] | None] = ContextVar("retrylens.beneath", default=None)


def _is_telemetry(path: str, stack: Stack) -> bool:
    caller = next((place for place, _, _ in reversed(stack) if place not in _CLIENTS), None)
    return caller in _TELEMETRY or path.endswith(_TELEMETRY_PATHS)


def _read_prompt(found: api.API | None, body: bytes, encoding: str) -> Prompt | None:
    """None if the request is not a model's."""
    if found is None:
        return None
    document = parse(decoder(encoding)(body) if encoding else body) if len(body) < MAX_BODY else {}
    prompt = Prompt(document if isinstance(document, dict) else {})
    named = prompt.model or lookup(document, ("prompt", "id"))
    return prompt if named or not found.common_path or len(body) >= MAX_BODY else None


def begin(method: str, address: str, headers: Headers, body: object) -> Request | None:
    """None for a request that is not reported. A `body` that is not in memory is never read."""
    if (above := sent_beneath.get()) is not None and not above:
        above.append(True)
    here, url = strand.here(), urlsplit(address)
    found = api.detect(method, url.path)
    if found is None and not placing.may_be_in_run(here):
        return None
    stack = here.stack()
    if found is None and _is_telemetry(url.path, stack):
        return None
    if isinstance(body, str):
        body = body.encode(errors="replace")
    data = bytes(body) if isinstance(body, bytes | bytearray | memoryview) else b""

    request = Request(method, url, lowered(headers), stack)
    if data or body is None or isinstance(body, bytes):
        line = f"{method} {address} {len(data)}\n".encode(errors="replace")
        request.attributes["retrylens.request.hash"] = fingerprint(line, data[:_MAX_HASHED])
    prompt = _read_prompt(found, data, request.sent.get("content-encoding", ""))
    if found and prompt:
        if method == "GET":  # It fetches a stored answer.
            prompt.follows = url.path.rstrip("/").rpartition("/")[2]
        request.size = len(data)
        request.describe_prompt(found.operation, prompt)
        request.turn = placing.model_request(request, prompt, here)
    elif not placing.other_request(request, here):
        return None
    request.begin()
    return request
