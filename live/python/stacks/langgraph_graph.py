from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.runtime import Runtime
from langgraph.types import RetryPolicy

from scene import Scene, Tool
from stacks import MODEL, Stack, explain


def policy(tries: int) -> RetryPolicy:
    return RetryPolicy(max_attempts=tries, initial_interval=0.05, jitter=False, retry_on=Exception)


class Agent(Stack):
    def __init__(self) -> None:
        self.checkpoints = InMemorySaver()

    async def run(self, scene: Scene, tools: list[Tool]) -> str:
        return await self.answer(scene, tools)

    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        by_name = {t.__name__: StructuredTool.from_function(coroutine=t) for t in tools}
        chat = ChatOpenAI(
            model=MODEL, timeout=scene.model_timeout, streaming=scene.stream, stream_usage=True
        )
        model = chat.bind_tools(list(by_name.values())) if tools else chat

        async def think(state: MessagesState) -> dict[str, Any]:
            return {"messages": [await model.ainvoke(state["messages"])]}

        async def act(state: MessagesState, runtime: Runtime[None]) -> dict[str, Any]:
            message = state["messages"][-1]
            assert isinstance(message, AIMessage) and runtime.execution_info
            asked = message.tool_calls[0]
            try:
                return {"messages": [await by_name[asked["name"]].ainvoke(asked)]}
            except Exception as error:
                if runtime.execution_info.node_attempt < scene.tool_step_tries:
                    raise
                told = ToolMessage(explain(error), tool_call_id=asked["id"], status="error")
                return {"messages": [told]}

        graph = StateGraph(MessagesState)
        graph.add_node("model", think, retry_policy=policy(scene.model_step_tries))
        graph.add_node("tools", act, retry_policy=policy(scene.tool_step_tries))
        graph.add_edge(START, "model").add_edge("tools", "model")
        graph.add_conditional_edges("model", tools_condition)
        agent = graph.compile(checkpointer=self.checkpoints if scene.resume else None)

        config: RunnableConfig = {"configurable": {"thread_id": scene.task}}
        opening: Any = {"messages": [("system", scene.instructions), ("user", scene.prompt)]}
        resumes = scene.resume and self.checkpoints.get(config)
        state = await agent.ainvoke(None if resumes else opening, config)
        return str(state["messages"][-1].content)
