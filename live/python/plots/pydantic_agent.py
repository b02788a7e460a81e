from typing import Any

import pydantic_ai

from plots.plot import MODEL, MOST_TURNS, Ask, Framework, Verdict
from scene import Tool


async def drain(_: object, events: Any) -> None:
    async for _ in events:
        pass


class Agent(Framework):
    def __init__(self) -> None:
        pydantic_ai.Agent.instrument_all()
        self.threads: dict[str, Any] = {}

    async def answer(self, ask: Ask, tools: list[Tool]) -> str:
        # The framework asks again for an answer that is wrong, but not for one that is cut.
        try:
            return await self.run(ask, tools)
        except pydantic_ai.exceptions.OutputTokenLimitExceeded:
            return await self.run(ask, tools)

    async def run(self, ask: Ask, tools: list[Tool]) -> str:
        outputs = {
            "": [str, pydantic_ai.DeferredToolRequests],
            "native": pydantic_ai.NativeOutput(Verdict),
            "tool": pydantic_ai.ToolOutput(Verdict, name="Verdict"),
        }
        agent = pydantic_ai.Agent(
            f"{'openai-responses' if ask.responses else 'openai-chat'}:{MODEL}",
            name="support",
            instructions=ask.instructions,
            tools=[pydantic_ai.Tool(t, requires_approval=t.__name__ == ask.gated) for t in tools],
            output_type=outputs[ask.verdict],
            retries=2,
        )
        before = self.threads.get(ask.thread)
        approved = None
        if before and ask.approves:
            approvals = {call.tool_call_id: True for call in before.output.approvals}
            approved = pydantic_ai.DeferredToolResults(approvals=approvals)
        result = await agent.run(
            ask.prompt or None,
            message_history=before.all_messages() if before else None,
            deferred_tool_results=approved,
            usage_limits=pydantic_ai.UsageLimits(request_limit=MOST_TURNS),
            event_stream_handler=drain if ask.stream else None,
        )
        if ask.thread:
            self.threads[ask.thread] = result
        return str(result.output)
