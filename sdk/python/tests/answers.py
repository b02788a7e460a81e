"""What providers answer."""

import itertools
import json
import struct
import zlib
from typing import Any

from servers import Received, Reply

CHAT = "/v1/chat/completions"
USAGE = {"prompt_tokens": 12, "completion_tokens": 5, "total_tokens": 17}
# No record may hold these.
QUESTION, ANSWER, KEY = "My dog is Marzipan.", "Thistledown", "sk-Zebracorn0123456789"
ASK: Any = {"model": "gpt-4.1", "messages": [{"role": "user", "content": QUESTION}]}

_ids = itertools.count(1)


def document(value: object, status: int = 200, **headers: str) -> Reply:
    return Reply(json.dumps(value).encode(), status, headers)


def busy() -> Reply:
    error = {"error": {"type": "server_error", "message": "Try later."}}
    return document(error, 503, **{"retry-after-ms": "1"})


def completion(*calls: tuple[str, object]) -> Reply:
    asked = [
        {
            "id": f"call_{next(_ids):020}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for name, arguments in calls
    ]
    message = {"role": "assistant", "content": None if asked else ANSWER}
    choice = {
        "index": 0,
        "message": message | ({"tool_calls": asked} if asked else {}),
        "finish_reason": "tool_calls" if asked else "stop",
    }
    head = {"id": f"chatcmpl-{next(_ids)}", "object": "chat.completion", "created": 1}
    return document(head | {"model": "gpt-4.1-2025-04-14", "choices": [choice], "usage": USAGE})


def events(*documents: Any, ending: str = "whole") -> Reply:
    def event(value: Any) -> bytes:
        if isinstance(value, str):
            return f"data: {value}\n\n".encode()
        name = f"event: {value['type']}\n" if "type" in value else ""
        return f"{name}data: {json.dumps(value, separators=(',', ':'))}\n\n".encode()

    return Reply(list(map(event, documents)), 200, {"Content-Type": "text/event-stream"}, ending)


def chunk(delta: object, finish: str | None = None) -> dict[str, Any]:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    head = {"id": "chatcmpl-s", "object": "chat.completion.chunk", "created": 1}
    return head | {"model": "gpt-4.1", "choices": [choice]}


def streamed(ending: str = "whole") -> Reply:
    text = [chunk({"role": "assistant", "content": ANSWER}), chunk({"content": "."})]
    last = [chunk({}, "stop"), chunk({}) | {"choices": [], "usage": USAGE}, "[DONE]"]
    return events(*text, *(last if ending == "whole" else []), ending=ending)


def frame(kind: str, name: str, payload: object) -> bytes:
    """A frame of Bedrock's event stream. Its kind is "event" or "exception"."""
    pairs = [
        (f":{kind}-type", name),
        (":content-type", "application/json"),
        (":message-type", kind),
    ]
    headers = "".join(f"{chr(len(k))}{k}\x07\0{chr(len(v))}{v}" for k, v in pairs).encode()
    data = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    message = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + data
    return message + struct.pack(">I", zlib.crc32(message))


def agent(received: Received) -> Reply:
    """A model that asks for the first tool that it is offered and then answers, and a shop."""
    if not received.path.endswith(CHAT):
        return document({"state": "shipped"})
    request = json.loads(received.body)
    if request.get("stream"):
        return streamed()
    if request.get("tools") and request["messages"][-1]["role"] != "tool":
        return completion((request["tools"][0]["function"]["name"], {"order": "A-1"}))
    return completion()
