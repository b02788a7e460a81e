"""An agent written by hand, with no SDK."""

import asyncio
import os
from typing import Any

import httpx2

from answers import CHAT, QUESTION

TOOLS = [{"type": "function", "function": {"name": "get_order"}}]
client = httpx2.Client(verify=False)


def url(path: str = CHAT) -> str:
    return os.environ["OPENAI_BASE_URL"].removesuffix("/v1") + path


def opening(topic: str = "") -> list[Any]:
    return [{"role": "user", "content": QUESTION + topic}]


def ask(messages: list[Any], **more: Any) -> Any:
    response = client.post(url(), json={"model": "gpt-4.1", "messages": messages, **more})
    return response.raise_for_status().json()["choices"][0]["message"]


def reply(message: Any) -> list[Any]:
    return [
        message,
        {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "ok"},
    ]


def fetch() -> None:
    client.get(url("/orders/A-1"))


def converse(topic: str = "", tool: Any = fetch) -> None:
    """Three requests: the model's, the tool's and the model's."""
    messages = opening(topic)
    message = ask(messages, tools=TOOLS)
    tool()
    ask(messages + reply(message), tools=TOOLS)


async def converse_async(together: Any) -> None:
    async with httpx2.AsyncClient(verify=False) as sender:
        request = {"model": "gpt-4.1", "messages": opening(), "tools": TOOLS}
        answer = await asyncio.create_task(sender.post(url(), json=request))
        await together()
        await asyncio.create_task(sender.get(url("/orders/A-1")))
        request["messages"] += reply(answer.json()["choices"][0]["message"])
        await sender.post(url(), json=request)
