"""LlamaIndex's tools. It gives the model an exception as bare text, which looks like a result."""

from __future__ import annotations

from typing import Any

from .._spans.tool import Tool
from .patch import After, Patches


def _call(tool: Any, /, *args: Any, **given: Any) -> After:
    given.pop(getattr(tool, "ctx_param_name", None) or "", None)
    span = Tool(tool.metadata.name, None, given or args or {})

    def after(output: Any, error: BaseException | None) -> None:
        span.close(output and output.content, error, refused=getattr(output, "is_error", False))

    return after


def install(module: Any, patches: Patches) -> None:
    patches.around(module.FunctionTool, "call", _call)
    patches.around(module.FunctionTool, "acall", _call, awaited=True)
