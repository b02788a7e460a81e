"""`overhead.py RETRYLENS [ROUNDS]` measures what `retrylens run` and its peer add to a program.

It counts CPU time, takes turns among the three, and keeps the least of all rounds.
"""

import json
import os
import resource
import subprocess
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REQUESTS = 200
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "m"}
USAGE = {"prompt_tokens": 500, "completion_tokens": 100, "total_tokens": 600}


def chunk(delta: object, finish: str | None = None, **more: object) -> str:
    choices = [{"index": 0, "delta": delta, "finish_reason": finish}]
    return f"data: {json.dumps({**HEAD, 'choices': choices, **more}, separators=(',', ':'))}\n\n"


MESSAGE = {"role": "assistant", "content": "word " * 100}
CHOICES = [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}]
WHOLE = [json.dumps({**HEAD, "choices": CHOICES, "usage": USAGE})]
STREAM = [chunk({"content": "word "})] * 100 + [chunk({}, "stop", usage=USAGE), "data: [DONE]\n\n"]


class Handler(BaseHTTPRequestHandler):
    """The provider, and the server that takes the exports."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    exported = 0

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        is_export, is_stream = self.path.endswith("/traces"), b'"stream":true' in body
        Handler.exported += len(body) * is_export
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        parts = [] if is_export else STREAM if is_stream else WHOLE
        self.wfile.write("".join(f"{len(part):x}\r\n{part}\r\n" for part in [*parts, ""]).encode())


def main(retrylens: str, rounds: int) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    environment = {
        **{name: os.environ[name] for name in ("PATH", "HOME")},
        "OPENAI_BASE_URL": url + "/v1",
        "OPENAI_API_KEY": "made-up",
        "OTEL_EXPORTER_OTLP_ENDPOINT": url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_BSP_SCHEDULE_DELAY": "500",
    }
    wrappers = {
        "bare": [],
        "retrylens run": [retrylens, "run", "--server", url, "--"],
        "opentelemetry-instrument": [
            str(Path(sys.executable).with_name("opentelemetry-instrument"))
        ],
    }

    def run(wrapper: list[str], *words: str) -> bytes:
        return subprocess.check_output([*wrapper, sys.executable, *words], env=environment)

    def start_up(program: str) -> Callable[[list[str]], float]:
        def measure(wrapper: list[str]) -> float:
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            run(wrapper, "-c", program)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

        return measure

    def request(case: str) -> Callable[[list[str]], float]:
        def measure(wrapper: list[str]) -> float:
            exported = Handler.exported
            spent = float(
                run(wrapper, str(Path(__file__).with_name("workload.py")), case, str(REQUESTS))
            )
            if wrapper and Handler.exported - exported < REQUESTS * 100:
                sys.exit(f"{wrapper[0]} exported too little to have seen the requests")
            return spent / REQUESTS

        return measure

    print("| CPU ms | Bare | Added by `retrylens run` | Added by `opentelemetry-instrument` |")
    print("|---|---|---|---|")
    for name, measure in {
        "Start-up of an empty program": start_up("pass"),
        "Start-up with `import openai`": start_up("import openai"),
        "A request with a prompt of 2 KB": request("short"),
        "A request with 52 messages, 100 KB": request("long"),
        "A stream of 100 chunks": request("stream"),
    }.items():
        taken = [[measure(wrapper) for wrapper in wrappers.values()] for _ in range(rounds)]
        bare, ours, peers = (1000 * min(column) for column in zip(*taken, strict=True))
        print(f"| {name} | {bare:.2f} | {ours - bare:.2f} | {peers - bare:.2f} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
