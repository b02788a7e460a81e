"""One request on the wire, whichever client sends it."""

from __future__ import annotations

import sys
from time import time_ns
from urllib.parse import SplitResult

from .._export import otlp
from .._flow.stack import Stack
from .._model.body import Body
from .._model.prompt import Prompt
from .._model.values import encode
from . import conversations, credentials, failures
from .headers import Headers, kept, lowered
from .question import Question, must_ask
from .span import Span
from .turn import Turn


class Request(Span):
    kind = otlp.CLIENT

    def __init__(self, method: str, url: SplitResult, sent: dict[str, str], stack: Stack) -> None:
        attributes: otlp.Attributes = {
            "retrylens.hook": "request",
            "http.request.method": method,
            "url.full": credentials.bare_url(url),
        }
        super().__init__(method, attributes | kept("request", sent), stack)
        self.url, self.sent = url, sent
        self.turn: Turn | None = None
        self.status = self._heard = self.size = 0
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

    def question(self) -> Question | None:
        """None unless the relay must decide. A tool's request is never held back."""
        is_model = self.turn is not None and self.name == "POST"
        return Question(self, self.size) if is_model and must_ask() else None

    def backdate(self, start: int) -> None:
        """For a request that is known only once its answer has come."""
        self.start = start
        if self.turn:
            self.turn.conversation.start = min(self.turn.conversation.start, start)

    def answered(self, status: int, headers: Headers, decoded: bool = False) -> None:
        """`decoded` says that `feed` will be given the body without its Content-Encoding."""
        got, self._heard = lowered(headers), time_ns()
        self.status = self.attributes["http.response.status_code"] = status
        self.attributes |= kept("response", got)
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
