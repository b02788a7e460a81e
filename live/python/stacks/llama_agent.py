import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI
from openai import AsyncOpenAI

from scene import Scene, Tool
from stacks import MODEL, Stack


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        async with AsyncOpenAI(timeout=scene.model_timeout) as client:
            # LlamaIndex's own retries wait for seconds, so only the SDK's are left on.
            model = OpenAI(
                model=MODEL,
                max_retries=0,
                async_openai_client=client,
                additional_kwargs={"stream_options": {"include_usage": True}},
            )
            agent = FunctionAgent(
                llm=model,
                tools=list(tools),
                system_prompt=scene.instructions,
                streaming=scene.stream,
            )
            running = agent.run(scene.prompt)
            try:
                return str(await running)
            except asyncio.CancelledError:
                await running.cancel_run()
                raise
