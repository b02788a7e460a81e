"""One time that a framework runs a tool."""

from __future__ import annotations

import json

from .._export.otlp import Attributes
from .._flow import strand
from .._model.values import MAX_TEXT, fingerprint
from . import placing
from .span import Span

# Asking any other object for its text would run the user's code, and might give away its state.
_encode = json.JSONEncoder(ensure_ascii=False).encode


def _written(value: object) -> str:
    try:
        return value if isinstance(value, str) else _encode(value)
    except (TypeError, ValueError, RuntimeError):
        return ""


class Tool(Span):
    def __init__(self, name: str, call_id: str | None, arguments: object) -> None:
        here = strand.here()
        attributes: Attributes = {
            "retrylens.hook": "tool",
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": call_id,
            "gen_ai.tool.call.arguments": _written(arguments)[:MAX_TEXT],
        }
        super().__init__(f"execute_tool {name}", attributes, here.stack())
        placing.tool_call(self, call_id or "", here)
        self.begin()
        self.enter()

    def close(self, result: object, error: BaseException | None, refused: bool = False) -> None:
        """`refused` is for a result that is itself the report of an error."""
        self.leave()
        written = "" if result is None else _written(result)
        self.attributes["gen_ai.tool.call.result"] = written[:MAX_TEXT]
        if len(written) > MAX_TEXT:
            self.attributes["retrylens.result.hash"] = fingerprint(written.encode(errors="replace"))
        if error is not None:
            self.fail_with(error)
        elif refused:
            self.fail("tool_error", written[:2048])
        self.finish()
        self.attributes = {}  # A conversation within the tool keeps this span for a long time.
