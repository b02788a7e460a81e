"""Runs and tool calls as the real frameworks make them."""

import asyncio
import contextlib
import sys
from typing import Annotated, Any

import pytest

from answers import QUESTION, busy, completion
from chats import fetch
from conftest import Seen
from servers import Reply, Server
from test_frames import retriers

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("provider")]


def get_order(order: str) -> str:
    """Look an order up."""
    fetch()
    return "shipped"


def refund(order: str) -> str:
    """Pay an order back."""
    raise ConnectionError("The bank is closed.")


def langgraph_agent(tool: Any) -> Any:
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from langgraph.types import RetryPolicy

    model = ChatOpenAI(model="gpt-4.1", max_retries=0).bind_tools([tool])
    policy = RetryPolicy(max_attempts=2, initial_interval=0, jitter=False)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([tool]), retry_policy=policy)
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile()


async def langgraph(tool: Any) -> None:
    await langgraph_agent(tool).ainvoke({"messages": [QUESTION]})


async def langgraph_stream(tool: Any) -> None:
    await asyncio.to_thread(list, langgraph_agent(tool).stream({"messages": [QUESTION]}))


def sdk_agent(*tools: Any) -> Any:
    import agents
    import openai

    model = agents.OpenAIChatCompletionsModel("gpt-4.1", openai.AsyncOpenAI(max_retries=0))
    return agents.Agent("support", model=model, tools=list(map(agents.function_tool, tools)))


async def agents_sdk(tool: Any) -> None:
    import agents

    await agents.Runner.run(sdk_agent(tool), QUESTION)


def pydantic_agent(tool: Any) -> Any:
    import openai
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=openai.AsyncOpenAI(max_retries=0))
    return pydantic_ai.Agent(OpenAIChatModel("gpt-4.1", provider=provider), tools=[tool])


async def pydantic(tool: Any) -> None:
    await pydantic_agent(tool).run(QUESTION)


each_framework = pytest.mark.parametrize(
    "invoke", [langgraph, langgraph_stream, agents_sdk, pydantic]
)


@each_framework
def test_invocations_at_once_each_hold_their_tool_and_its_request(invoke: Any, seen: Seen) -> None:
    async def main() -> None:
        await asyncio.gather(*(invoke(get_order) for _ in range(3)))
        fetch()

    asyncio.run(main())
    runs, tools = seen.spans("run"), seen.spans("tool")
    assert [(run["retrylens.run.source"], run.error) for run in runs] == [("framework", None)] * 3
    assert seen.traces() == [3] * 3
    assert {tool.parent for tool in tools} == {run.id for run in runs}
    assert {r.parent for r in seen.requests() if r.name == "GET"} == {tool.id for tool in tools}
    asked = {call["id"] for r in seen.requests() for call in r.get("retrylens.tool_calls", [])}
    assert {tool["gen_ai.tool.call.id"] for tool in tools} == asked
    assert {
        (tool["gen_ai.tool.call.arguments"], tool["gen_ai.tool.call.result"]) for tool in tools
    } == {('{"order": "A-1"}', "shipped")}


@each_framework
def test_a_tools_error_is_reported(invoke: Any, seen: Seen) -> None:
    with contextlib.suppress(ConnectionError):
        asyncio.run(invoke(refund))
    tool = seen.spans("tool")[0]
    assert (tool.error, tool.message) == ("ConnectionError", "The bank is closed.")


@each_framework
def test_an_invocation_that_is_started_over_joins_the_failed_one(
    invoke: Any, provider: Server, seen: Seen
) -> None:
    provider.script = [completion(("get_order", {"order": "A-1"})), Reply(), busy()]
    for _ in range(3):
        with contextlib.suppress(Exception):
            asyncio.run(invoke(get_order))
    assert seen.traces() == [6, 3]
    assert [bool(run.error) for run in seen.spans("run")] == [True, False, False]


@pytest.mark.parametrize("invoke", [langgraph, langgraph_stream])
def test_langgraphs_retry_of_a_node_shows_in_the_frames(invoke: Any, seen: Seen) -> None:
    with pytest.raises(ConnectionError):
        asyncio.run(invoke(refund))
    assert retriers(seen.spans("tool")) == ["langgraph"]


def test_langgraphs_interrupt_is_no_failure_and_its_state_stays_private(seen: Seen) -> None:
    from langgraph.prebuilt import InjectedState
    from langgraph.types import interrupt

    def approve(order: str, state: Annotated[dict[str, Any], InjectedState]) -> str:
        """Ask a person."""
        return interrupt("May I?")

    langgraph_agent(approve).invoke(
        {"messages": [QUESTION]}, {"configurable": {"thread_id": "T-7"}}
    )
    (tool,), (run,) = seen.spans("tool"), seen.spans("run")
    assert (tool.error, tool["error.type"]) == (None, "GraphInterrupt")
    assert tool["gen_ai.tool.call.arguments"] == '{"order": "A-1"}'
    assert (run.error, run["gen_ai.conversation.id"]) == (None, "T-7")


def test_a_loop_of_the_users_own_around_chains_is_one_run(seen: Seen) -> None:
    from langchain_core.runnables import RunnablePassthrough
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI

    chain = RunnablePassthrough() | ChatOpenAI(model="gpt-4.1").bind_tools([get_order])
    asked = chain.invoke([QUESTION])
    chain.invoke([QUESTION, asked, tool(get_order).invoke(asked.tool_calls[0])])
    assert seen.traces() == [3]


def test_a_parsers_failure_is_reported_without_the_answer(seen: Seen) -> None:
    from langchain_core.output_parsers import JsonOutputParser
    from langchain_openai import ChatOpenAI

    chain = ChatOpenAI(model="gpt-4.1") | JsonOutputParser()
    with pytest.raises(ValueError):
        chain.with_retry(stop_after_attempt=2, wait_exponential_jitter=False).invoke(QUESTION)
    first, second = seen.requests()
    between = [run for run in seen.spans("run") if first.end <= run.start <= second.start]
    assert {(run.parent, run.error, run.message) for run in between} == {
        (first.parent, "OutputParserException", "invalid json")
    }


def test_a_streamed_run_of_the_agents_sdk(seen: Seen) -> None:
    import agents

    async def main() -> None:
        async for _ in agents.Runner.run_streamed(sdk_agent(), QUESTION).stream_events():
            pass

    asyncio.run(main())
    (run,) = seen.spans("run")
    assert (run.name, run.error, seen.request().parent) == ("support", None, run.id)


@pytest.mark.skipif(sys.version_info < (3, 11), reason="its last release for 3.10 names none")
def test_pydantic_ai_still_names_an_agent_after_its_variable(seen: Seen) -> None:
    async def main() -> str:
        helpdesk = pydantic_agent(get_order)
        async with helpdesk.iter(QUESTION) as run:
            async for _ in run:
                pass
        return helpdesk.name

    assert asyncio.run(main()) == "helpdesk"
    assert seen.traces() == [3]


def test_mcps_calls(seen: Seen) -> None:
    from mcp import Client
    from mcp.server import MCPServer

    async def main() -> None:
        server = MCPServer("shop")
        server.add_tool(get_order)
        server.add_tool(refund)
        async with Client(server) as client:
            await client.call_tool("get_order", {"order": "A-1"})
            await client.call_tool("refund", {"order": "A-1"})

    asyncio.run(main())
    found, refused = seen.spans("tool")
    assert (found["gen_ai.tool.call.result"], found.error) == ("shipped", None)
    assert (refused["mcp.method.name"], refused.error) == ("tools/call", "tool_error")
    assert seen.request().parent == found.id


def test_llamaindexs_tools_stay_in_the_conversation(provider: Server, seen: Seen) -> None:
    workflow = pytest.importorskip("llama_index.core.agent.workflow")
    from llama_index.llms.openai import OpenAI

    async def main() -> None:
        for tool in (get_order, refund):
            model = OpenAI("gpt-4.1", api_base=provider.url + "/v1")
            agent = workflow.FunctionAgent(llm=model, tools=[tool], streaming=False)
            await agent.run(QUESTION)

    asyncio.run(main())
    found, failed = seen.spans("tool")
    assert (found["gen_ai.tool.call.arguments"], found["gen_ai.tool.call.result"]) == (
        '{"order": "A-1"}',
        "shipped",
    )
    assert (found.error, failed.error) == (None, "ConnectionError")
    assert seen.traces() == [3, 2]
    assert [found.trace, failed.trace] == [run.trace for run in seen.spans("run")]
