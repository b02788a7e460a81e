import agents
from openai import AsyncOpenAI

from scene import Scene, Tool
from stacks import MODEL, Stack

# The default processor would send traces to OpenAI.
agents.set_trace_processors([])


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        async with AsyncOpenAI(timeout=scene.model_timeout) as client:
            agent = agents.Agent(
                name="support",
                instructions=scene.instructions,
                model=agents.OpenAIResponsesModel(MODEL, client),
                tools=[agents.function_tool(tool) for tool in tools],
            )
            if not scene.stream:
                return str((await agents.Runner.run(agent, scene.prompt)).final_output)
            streamed = agents.Runner.run_streamed(agent, scene.prompt)
            async for _ in streamed.stream_events():
                pass
            return str(streamed.final_output)
