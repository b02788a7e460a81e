import functools

import pydantic_ai

from scene import Scene, Tool
from stacks import MODEL, Stack, explain


def asking_again(tool: Tool) -> Tool:
    @functools.wraps(tool)
    async def asks(**arguments: str) -> str:
        try:
            return await tool(**arguments)
        except Exception as error:
            raise pydantic_ai.ModelRetry(explain(error)) from error

    return asks


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        agent = pydantic_ai.Agent(
            f"openai-chat:{MODEL}",
            instructions=scene.instructions,
            tools=[asking_again(tool) for tool in tools],
            retries=5,
            model_settings={"timeout": scene.model_timeout},
        )
        if scene.stream:
            async with agent.run_stream(scene.prompt) as stream:
                return str(await stream.get_output())
        return str((await agent.run(scene.prompt)).output)
