import json
from typing import Any

from openai import AsyncOpenAI

from scene import Scene, Tool
from stacks import MODEL, Stack, loop


class Agent(Stack):
    async def call(self, scene: Scene, tools: list[Tool], name: str, arguments: Any) -> str:
        return await loop.call(scene, tools, name, arguments)

    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        async with AsyncOpenAI(timeout=scene.model_timeout) as client:
            return await self.converse(scene, tools, client.chat.completions.create)

    async def converse(self, scene: Scene, tools: list[Tool], create: Any) -> str:
        offered: list[Any] = [
            {"type": "function", "function": {"name": t.__name__, "parameters": loop.schema(t)}}
            for t in tools
        ]
        messages: list[Any] = [
            {"role": "system", "content": scene.instructions},
            {"role": "user", "content": scene.prompt},
        ]
        if scene.stream:
            chunks = await create(
                model=MODEL,
                messages=messages,
                stream=True,
                stream_options={"include_usage": True},
            )
            return "".join([c.delta.content or "" async for s in chunks for c in s.choices])
        more = {"tools": offered} if offered else {}
        while True:
            reply = await create(model=MODEL, messages=messages, **more)
            message = reply.choices[0].message
            if not message.tool_calls:
                return message.content or ""
            messages.append(message.model_dump(exclude_none=True))
            for asked in message.tool_calls:
                assert asked.type == "function"
                arguments = json.loads(asked.function.arguments)
                result = await self.call(scene, tools, asked.function.name, arguments)
                messages.append({"role": "tool", "tool_call_id": asked.id, "content": result})
