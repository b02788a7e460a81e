"""The client side of MCP."""

from __future__ import annotations

from typing import Any

from .._spans.tool import Tool
from .patch import After, Patches


def _call_tool(_session: Any, name: str, arguments: Any = None, *_: Any, **_given: Any) -> After:
    span = Tool(name, None, arguments or {})
    span.attributes["mcp.method.name"] = "tools/call"

    def after(result: Any, error: BaseException | None) -> None:
        blocks = getattr(result, "content", None) or ()
        said = "\n".join(block.text for block in blocks if block.type == "text")
        # Version 1 of the SDK spells its fields as the protocol does.
        refused = getattr(result, "is_error", None) or getattr(result, "isError", False)
        span.close(said, error, refused)

    return after


def install(module: Any, patches: Patches) -> None:
    patches.around(module.ClientSession, "call_tool", _call_tool, awaited=True)
