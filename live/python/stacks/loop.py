"""What a hand-written agent loop needs, whichever SDK it uses."""

import contextlib
import inspect
from typing import Any

from scene import Scene, Tool
from spans import tool_call
from stacks import explain


def schema(tool: Tool) -> dict[str, object]:
    names = list(inspect.signature(tool).parameters)
    properties = {name: {"type": "string"} for name in names}
    return {"type": "object", "properties": properties, "required": names}


async def call(scene: Scene, tools: list[Tool], name: str, arguments: dict[str, Any]) -> str:
    tool = next(tool for tool in tools if tool.__name__ == name)
    try:
        inspect.signature(tool).bind(**arguments)
    except TypeError as error:
        return f"Invalid arguments for tool {name}: {error}"
    try:
        with tool_call(name, arguments) if scene.spans else contextlib.nullcontext():
            return await tool(**arguments)
    except Exception as error:
        return explain(error)
