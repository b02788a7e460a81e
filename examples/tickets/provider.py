"""Stands in for OpenAI on this machine, so that the example needs no key and costs nothing.

It has two of a real provider's habits. It is overloaded when asked about the lid. And unless
JSON is demanded, it twice wraps its answer about the double charge in a sentence.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

chatty_answers = ["Sure! This one is for billing.", 'Here you go: {"queue": "billing"}']


def answer(request: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    prompt = request["messages"][-1]["content"]
    if "lid" in prompt:
        return 503, {"error": {"type": "server_error", "message": "The server is overloaded."}}
    text = json.dumps({"queue": "billing" if "charged" in prompt else "shipping"})
    if "charged" in prompt and "response_format" not in request and chatty_answers:
        text = chatty_answers.pop(0)
    return 200, {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "model": request["model"],
        "choices": [
            {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        ],
        # The counts of an agent that sends a long handbook with each ticket.
        "usage": {"prompt_tokens": 20000, "completion_tokens": 50, "total_tokens": 20050},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        status, body = answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        """Keep the terminal for the agent."""


def start() -> str:
    """Serve in the background, and return the base URL."""
    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
