"""`ask_mcp.py URL TOKEN` uses every MCP tool with the official client, and prints their answers."""

import asyncio
import json
import sys
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(url: str, token: str) -> None:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120)
    answers: dict[str, Any] = {}
    # "legacy" shakes hands as clients do that predate the protocol of 2026.
    for mode in ("auto", "legacy"):
        async with Client(streamable_http_client(url, http_client=http), mode=mode) as client:
            worst = await client.call_tool("list_runs", {"sort": "retries", "limit": 1})
            run = {"id": worst.structured_content["runs"][0]["id"]}
            for tool in (await client.list_tools()).tools:
                result = await client.call_tool(tool.name, run if tool.name == "get_run" else {})
                if result.is_error or not tool.annotations.read_only_hint:
                    raise SystemExit(f"{tool.name}: {result}")
                answers[tool.name] = result.structured_content
    print(json.dumps(answers))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
