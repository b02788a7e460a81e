"""LiteLLM as a library, which sends through aiohttp beneath httpx."""

import functools

import litellm

from scene import Scene, Tool
from stacks import openai_sdk


class Agent(openai_sdk.Agent):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        create = functools.partial(litellm.acompletion, timeout=scene.model_timeout)
        return await self.converse(scene, tools, create)
