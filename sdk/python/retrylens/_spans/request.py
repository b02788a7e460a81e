"""One request on the wire, whichever client sends it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextvars import ContextVar
from time import time_ns
from typing import Any
from urllib.parse import SplitResult, urlsplit

from .._export import otlp
from .._flow import strand
from .._flow.stack import Stack
from .._model import api
from .._model.body import Body
from .._model.encoding import decoder
from .._model.prompt import Prompt
from .._model.values import MAX_BODY, encode, fingerprint, lookup, parse
from . import conversations, credentials, failures, placing
from .span import Span
from .turn import Turn

Headers = Iterable[tuple[Any, Any]]

_REQUEST_HEADERS = (
    *("x-stainless-retry-count", "x-client-request-id", "idempotency-key", "x-idempotency-key"),
    *("amz-sdk-invocation-id", "amz-sdk-request"),
)
_RESPONSE_HEADERS = (
    *("retry-after", "retry-after-ms", "x-should-retry", "x-request-id", "request-id"),
    *("x-generation-id", "x-amzn-requestid", "x-amzn-errortype", "apim-request-id"),
    *(
        "x-litellm-call-id",
        "x-litellm-model-name",
        "x-litellm-attempted-retries",
        "x-litellm-attempted-fallbacks",
    ),
)
# A model request has its prompt's fingerprint too, and an upload is not worth the time.
_MAX_HASHED = 1 << 20
_CLIENTS = {"httpx", "httpx2", "urllib3", "requests", "aiohttp", "wrapt"}
_TELEMETRY = {"langsmith", "langfuse", "sentry_sdk", "posthog", "ddtrace", "logfire", "braintrust"}
_TELEMETRY_PATHS = ("/v1/traces", "/v1/logs", "/v1/metrics", "/traces/ingest")

# A client that leaves the sending to a transport puts a list here, and sees from it whether a
# hook further down has reported the request.
sent_beneath: ContextVar[list[bool] | None] = ContextVar("retrylens.beneath", default=None)


def _lowered(headers: Headers) -> dict[str, str]:
    def text(value: Any) -> str:
        return value.decode("latin-1") if isinstance(value, bytes) else str(value)

    return {text(name).lower(): text(value) for name, value in headers}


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
    if _is_telemetry(url.path, stack) and found is None:
        return None
    if isinstance(body, str):
        body = body.encode(errors="replace")
    data = bytes(body) if isinstance(body, bytes | bytearray | memoryview) else b""

    request = Request(method, url, _lowered(headers), stack)
    if data or body is None or isinstance(body, bytes):
        line = f"{method} {address} {len(data)}\n".encode(errors="replace")
        request.attributes["retrylens.request.hash"] = fingerprint(line, data[:_MAX_HASHED])
    prompt = _read_prompt(found, data, request.sent.get("content-encoding", ""))
    if found and prompt:
        request.describe_prompt(found.operation, prompt)
        request.turn = placing.model_request(request, prompt, here)
    elif not placing.other_request(request, here):
        return None
    request.begin()
    return request


class Request(Span):
    kind = otlp.CLIENT

    def __init__(self, method: str, url: SplitResult, sent: dict[str, str], stack: Stack) -> None:
        attributes: otlp.Attributes = {
            "retrylens.hook": "request",
            "http.request.method": method,
            "url.full": credentials.bare_url(url),
        }
        for name in sent.keys() & _REQUEST_HEADERS:
            attributes["http.request.header." + name] = sent[name]
        super().__init__(method, attributes, stack)
        self.url, self.sent = url, sent
        self.turn: Turn | None = None
        self.status = self._heard = 0
        self._operation = ""
        self._body: Body | None = None

    def describe_prompt(self, operation: str, prompt: Prompt) -> None:
        self._operation = operation
        self.attributes |= {
            "gen_ai.operation.name": operation,
            "gen_ai.request.model": prompt.model,
            "retrylens.prompt.hash": prompt.hash,
            "retrylens.prompt.earlier": prompt.earlier,
            "retrylens.prompt.opening": prompt.opening,
            "retrylens.prompt.resumes": prompt.resumes,
            "retrylens.prompt.complaint": prompt.complaint,
            "retrylens.tool_results": encode(prompt.results) if prompt.results else "",
        }

    def backdate(self, start: int) -> None:
        """For a request that is known only once its answer has come."""
        self.start = start
        if self.turn:
            self.turn.conversation.start = min(self.turn.conversation.start, start)

    def answered(self, status: int, headers: Headers, decoded: bool = False) -> None:
        """`decoded` says that `feed` will be given the body without its Content-Encoding."""
        got, self._heard = _lowered(headers), time_ns()
        self.status = self.attributes["http.response.status_code"] = status
        for name in got.keys() & _RESPONSE_HEADERS:
            self.attributes["http.response.header." + name] = got[name]
        if status >= 400 or (self.turn and 200 <= status < 300):
            encoding = "" if decoded else got.get("content-encoding", "")
            self._body = Body(got.get("content-type", ""), encoding, self._operation, status >= 400)
            if self.turn and status < 400:
                self.turn.body = self._body
                counts = {name: got[name] for name in got if name.startswith("x-amzn-bedrock-")}
                self._body.answer.kept |= counts

    def feed(self, data: bytes) -> None:
        self._heard = time_ns()
        if self._body:
            self._body.feed(data)

    def close(self, error: BaseException | None = None) -> None:
        """The body has been read, or the request has failed with `error`."""
        self._end(error, whole=True, at=time_ns())

    def drop(self) -> None:
        """The client closed the response, perhaps while it handles a timeout."""
        handled = sys.exc_info()[1]
        timed_out = self._body is not None and "Timeout" in type(handled).__name__
        self._end(handled if timed_out else None, whole=False, at=time_ns())

    def abandon(self) -> None:
        """No one closed the response. It must not seem to overlap the requests that followed."""
        self._end(None, whole=False, at=self._heard)

    def _end(self, error: BaseException | None, whole: bool, at: int) -> None:
        if self.end:
            return
        try:
            said = self._read_answer()
            if self.status >= 400:
                self.fail(str(self.status), said)
            elif said:
                self.fail("provider_error", said)
            elif error is not None:
                self.fail_with(error)
            elif not whole and (self._body or not self.status):
                self.fail(failures.CANCELLED, "the client closed the response before its end")
        finally:
            self.finish(at)
        if self.turn:
            self.turn.end(self.failure is not None, self.end)
            if not self.turn.failed:
                conversations.note_answered(self.turn)
            self.turn.conversation.note_end(self)

    def fail(self, kind: str, message: str) -> None:
        message = credentials.masked(message, self.url, self.sent)
        super().fail(kind, message[: failures.MAX_MESSAGE])

    def _read_answer(self) -> str:
        """Returns the error that the body states."""
        if self._body is None:
            return ""
        body, answer = self._body, self._body.answer
        body.finish()
        if self.status < 400:
            calls = answer.calls.all()
            self.attributes.update(answer.fingerprints)
            self.attributes["retrylens.answer"] = encode(answer.kept) if answer.kept else ""
            self.attributes["retrylens.tool_calls"] = encode(calls) if calls else ""
            if answer.is_complete():
                self._body = None  # SDKs close a stream at its last event.
        return answer.error
