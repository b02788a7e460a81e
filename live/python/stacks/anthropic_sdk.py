from typing import Any

from anthropic import AsyncAnthropic, omit

from scene import Scene, Tool
from stacks import Stack, loop


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        offered: list[Any] = [{"name": t.__name__, "input_schema": loop.schema(t)} for t in tools]
        messages: list[Any] = [{"role": "user", "content": scene.prompt}]
        request: dict[str, Any] = {
            "model": "claude-sonnet-4-6",
            "max_tokens": 1024,
            "system": scene.instructions,
            "messages": messages,
        }
        async with AsyncAnthropic(timeout=scene.model_timeout) as client:
            if scene.stream:
                async with client.messages.stream(**request) as stream:
                    return str(await stream.get_final_text())
            while True:
                reply = await client.messages.create(**request, tools=offered or omit)
                if reply.stop_reason != "tool_use":
                    return str(reply.content[0].text)
                blocks = [block.model_dump(exclude_none=True) for block in reply.content]
                results = [
                    {
                        "type": "tool_result",
                        "tool_use_id": block.id,
                        "content": await loop.call(scene, tools, block.name, block.input),
                    }
                    for block in reply.content
                ]
                messages.append({"role": "assistant", "content": blocks})
                messages.append({"role": "user", "content": results})
