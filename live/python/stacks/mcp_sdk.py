"""An OpenAI loop whose tools are on an MCP server. The MCP SDK traces both ends by itself."""

import functools
from typing import Any

from mcp import Client
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from scene import Scene, Tool
from stacks import explain, openai_sdk


def reporting(tool: Tool) -> Tool:
    @functools.wraps(tool)
    async def reported(**arguments: str) -> str:
        try:
            return await tool(**arguments)
        except Exception as error:
            raise ToolError(explain(error)) from error

    return reported


class Agent(openai_sdk.Agent):
    async def call(self, scene: Scene, tools: list[Tool], name: str, arguments: Any) -> str:
        server = MCPServer("shop")
        for tool in tools:
            server.add_tool(reporting(tool))
        async with Client(server) as client:
            result = await client.call_tool(name, arguments)
        return "".join(block.text for block in result.content if block.type == "text")
