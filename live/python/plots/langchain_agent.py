import functools
from typing import Any

from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, interrupt
from openinference.instrumentation.langchain import LangChainInstrumentor

from plots.plot import MODEL, MOST_TURNS, Ask, Framework, Verdict
from scene import Tool


def after_approval(tool: Tool) -> Tool:
    @functools.wraps(tool)
    async def waits(**arguments: str) -> str:
        interrupt(arguments)
        return await tool(**arguments)

    return waits


class Agent(Framework):
    def __init__(self) -> None:
        LangChainInstrumentor().instrument()
        self.checkpoints = InMemorySaver()

    async def answer(self, ask: Ask, tools: list[Tool]) -> str:
        model = ChatOpenAI(
            model=MODEL, streaming=ask.stream, stream_usage=True, use_responses_api=ask.responses
        )
        if ask.verdict == "native":
            chain = model | PydanticOutputParser(pydantic_object=Verdict)
            retried = chain.with_retry(stop_after_attempt=3, wait_exponential_jitter=False)
            return str(await retried.ainvoke([("system", ask.instructions), ("user", ask.prompt)]))

        gated = [after_approval(t) if t.__name__ == ask.gated else t for t in tools]
        agent = create_agent(
            model,
            [StructuredTool.from_function(coroutine=tool) for tool in gated],
            system_prompt=ask.instructions,
            response_format=ToolStrategy(Verdict) if ask.verdict else None,
            checkpointer=self.checkpoints if ask.thread else False,
        )
        config: Any = {"recursion_limit": 2 * MOST_TURNS}
        if ask.thread:
            config["configurable"] = {"thread_id": ask.thread}
        said = Command(resume=True) if ask.approves else {"messages": [("user", ask.prompt)]}
        return str((await agent.ainvoke(said, config))["messages"][-1].text)
