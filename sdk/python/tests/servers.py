"""The scripted provider, and the collector that stands for retrylens."""

import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@dataclass
class Received:
    method: str
    path: str
    headers: dict[str, str]
    body: bytes


@dataclass
class Reply:
    # A list is sent chunk by chunk.
    body: bytes | Sequence[bytes] = b"{}"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    # "whole", "cut" (hang up before the end), "stall" (never end), "reset" or "silent" (no head).
    ending: str = "whole"


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, answer: Callable[[Received], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer = answer
        # These come first, one for each request.
        self.script: list[Reply] = []
        self.ledger: list[Received] = []
        threading.Thread(target=self.serve_forever, args=(0.003,), daemon=True).start()

    def handle_error(self, *_: object) -> None:
        """Clients hang up on purpose."""

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        received = Received(self.command, self.path, dict(self.headers), body)
        self.server.ledger.append(received)
        reply = self.server.script.pop(0) if self.server.script else self.server.answer(received)
        self.close_connection |= reply.ending != "whole"
        if reply.ending not in ("reset", "silent"):
            self._send(reply)
        if reply.ending in ("stall", "silent"):
            self.connection.settimeout(30)
            self.rfile.read(1)  # Until the client hangs up.

    do_GET = do_POST

    def _send(self, reply: Reply) -> None:
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
            self.send_header(name, value)
        if isinstance(reply.body, bytes):
            self.send_header("Content-Length", str(len(reply.body) + (reply.ending != "whole")))
            self.end_headers()
            self.wfile.write(reply.body)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, reply.body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        if reply.ending == "whole":
            self.wfile.write(b"0\r\n\r\n")


class Span(dict[str, Any]):
    """A span's attributes, with those that hold JSON decoded."""

    def __init__(self, span: dict[str, Any], resource: dict[str, Any]) -> None:
        super().__init__(_attributes(span))
        for key in ("frames", "answer", "tool_calls", "tool_results"):
            if f"retrylens.{key}" in self:
                self[f"retrylens.{key}"] = json.loads(self[f"retrylens.{key}"])
        self.trace, self.id, self.parent = span["traceId"], span["spanId"], span["parentSpanId"]
        self.name, self.resource = span["name"], _attributes(resource)
        self.start, self.end = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
        self.message = span.get("status", {}).get("message")
        self.error = self.get("error.type") if self.message is not None else None


def _attributes(holder: dict[str, Any]) -> dict[str, Any]:
    pairs = [(pair["key"], *pair["value"].items()) for pair in holder["attributes"]]
    return {key: int(value) if kind == "intValue" else value for key, (kind, value) in pairs}


class Collector(Server):
    def __init__(self) -> None:
        self.taken: list[bytes] = []
        super().__init__(self._take)

    def _take(self, received: Received) -> Reply:
        self.taken.append(received.body)
        return Reply()

    def everything(self) -> Iterator[Span]:
        for body in list(self.taken):
            for batch in json.loads(body)["resourceSpans"]:
                for span in batch["scopeSpans"][0]["spans"]:
                    yield Span(span, batch["resource"])

    def spans(self, hook: str) -> list[Span]:
        """The finished spans of one kind, each as it was sent last, by their start."""
        last = {
            span.id: span
            for span in self.everything()
            if span.get("retrylens.hook") == hook and "retrylens.open" not in span
        }
        return sorted(last.values(), key=lambda span: span.start)


def wait_until(condition: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
