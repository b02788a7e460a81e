import asyncio
import contextvars
import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import crewai
from crewai.tools import tool as crew_tool

from scene import Scene, Tool
from stacks import MODEL, Stack


def blocking(tool: Tool) -> Callable[..., str]:
    @functools.wraps(tool)
    def blocks(**arguments: str) -> str:
        async def work() -> str:
            return await tool(**arguments)

        with ThreadPoolExecutor() as pool:
            return pool.submit(contextvars.copy_context().run, asyncio.run, work()).result()

    return blocks


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        agent = crewai.Agent(
            role="support",
            goal="Help.",
            backstory=scene.instructions,
            llm=crewai.LLM(f"openai/{MODEL}", timeout=scene.model_timeout, stream=scene.stream),
            tools=[crew_tool(blocking(tool)) for tool in tools],
            max_retry_limit=0,
        )
        task = crewai.Task(description=scene.prompt, expected_output="An answer.", agent=agent)
        return str(await crewai.Crew(agents=[agent], tasks=[task], cache=False).kickoff_async())
