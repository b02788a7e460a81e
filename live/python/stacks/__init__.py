"""One module for each agent library. Each has an Agent class that is a Stack."""

import functools
import importlib
from abc import ABC, abstractmethod
from importlib.metadata import entry_points

from scene import Scene, Tool, retrying

MODEL = "gpt-4.1"


class Stack(ABC):
    def instrument(self, source: str) -> None:
        """Load a file of /setup, or turn packages on as opentelemetry-instrument would."""
        if source.endswith(".py"):
            importlib.import_module(source.removesuffix(".py"))
        for entry in entry_points(group="opentelemetry_instrumentor"):
            if entry.dist and entry.dist.name.replace("_", "-") in source.split(","):
                entry.load()().instrument(raise_exception_on_conflict=True)

    async def run(self, scene: Scene, tools: list[Tool]) -> str:
        """Run the agent. Where a framework cannot retry a step, tenacity stands in."""
        retried = [with_retries(tool, scene.tool_step_tries) for tool in tools]
        answer: str = await retrying(scene.model_step_tries)(self.answer, scene, retried)
        return answer

    @abstractmethod
    async def answer(self, scene: Scene, tools: list[Tool]) -> str: ...


def with_retries(tool: Tool, tries: int) -> Tool:
    @functools.wraps(tool)
    async def retried(*args: str, **kwargs: str) -> str:
        answer: str = await retrying(tries)(tool, *args, **kwargs)
        return answer

    return retried


def explain(error: Exception) -> str:
    return f"Error: {error or type(error).__name__}"
