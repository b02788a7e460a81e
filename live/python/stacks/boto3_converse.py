import asyncio
from typing import Any

import boto3
from botocore.config import Config

from scene import Scene, Tool
from stacks import Stack, loop

MODEL = "global.anthropic.claude-sonnet-4-5-20250929-v1:0"


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        config = Config(read_timeout=scene.model_timeout, retries={"total_max_attempts": 3})
        client = boto3.client("bedrock-runtime", config=config)
        messages: list[Any] = [{"role": "user", "content": [{"text": scene.prompt}]}]
        request: dict[str, Any] = {
            "modelId": MODEL,
            "system": [{"text": scene.instructions}],
            "messages": messages,
        }
        if tools:
            specs = [{"name": t.__name__, "inputSchema": {"json": loop.schema(t)}} for t in tools]
            request["toolConfig"] = {"tools": [{"toolSpec": spec} for spec in specs]}

        def stream() -> str:
            events = client.converse_stream(**request)["stream"]
            deltas = [
                event["contentBlockDelta"] for event in events if "contentBlockDelta" in event
            ]
            return "".join(delta["delta"]["text"] for delta in deltas)

        if scene.stream:
            return await asyncio.to_thread(stream)
        while True:
            message = (await asyncio.to_thread(client.converse, **request))["output"]["message"]
            asked = message["content"][0].get("toolUse")
            if not asked:
                return str(message["content"][0]["text"])
            told = await loop.call(scene, tools, asked["name"], asked["input"])
            result = {"toolUseId": asked["toolUseId"], "content": [{"text": told}]}
            messages += [message, {"role": "user", "content": [{"toolResult": result}]}]
