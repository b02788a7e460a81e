from typing import Any

import agents
from openai import AsyncOpenAI
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

from plots.plot import MODEL, MOST_TURNS, Ask, Framework, Verdict
from scene import Tool


class Agent(Framework):
    def __init__(self) -> None:
        # The default processor would send traces to OpenAI.
        agents.set_trace_processors([])
        OpenAIAgentsInstrumentor().instrument()
        self.client = AsyncOpenAI()
        self.threads: dict[str, Any] = {}

    async def answer(self, ask: Ask, tools: list[Tool]) -> str:
        # The SDK raises when an answer does not parse, and leaves asking again to its user.
        for _ in range(2 if ask.verdict else 0):
            try:
                return await self.run(ask, tools)
            except agents.ModelBehaviorError:
                continue
        if not ask.approves:
            return await self.run(ask, tools)
        # A resumed run rejoins its trace, which has ended, so OpenInference would drop its spans.
        with agents.trace("Agent workflow", group_id=ask.thread):
            return await self.run(ask, tools)

    async def run(self, ask: Ask, tools: list[Tool]) -> str:
        api = agents.OpenAIResponsesModel if ask.responses else agents.OpenAIChatCompletionsModel
        agent = agents.Agent(
            name="support",
            instructions=ask.instructions,
            model=api(MODEL, self.client),
            model_settings=agents.ModelSettings(include_usage=True),
            tools=[agents.function_tool(t, needs_approval=t.__name__ == ask.gated) for t in tools],
            output_type=Verdict if ask.verdict else None,
        )
        before = self.threads.get(ask.thread)
        said: Any = [{"role": "user", "content": ask.prompt}]
        if before and ask.approves:
            agent, said = before.last_agent, before.to_state()
            for waiting in before.interruptions:
                said.approve(waiting)
        elif before:
            said = before.to_input_list() + said

        config = agents.RunConfig(group_id=ask.thread or None)
        if ask.stream:
            result = agents.Runner.run_streamed(
                agent, said, max_turns=MOST_TURNS, run_config=config
            )
            async for _ in result.stream_events():
                pass
        else:
            result = await agents.Runner.run(agent, said, max_turns=MOST_TURNS, run_config=config)
        if ask.thread:
            self.threads[ask.thread] = result
        return str(result.final_output)
