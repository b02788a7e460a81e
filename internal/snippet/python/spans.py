# with agent_run("support", ticket_id): ...
# with tool_call(name, arguments): ...  (frameworks make tool spans themselves)
import json
from collections.abc import Mapping
from contextlib import AbstractContextManager

from opentelemetry import trace

tracer = trace.get_tracer("agent")


def agent_run(name: str, task_id: str) -> AbstractContextManager[trace.Span]:
    return tracer.start_as_current_span(name, attributes={"retrylens.task.id": task_id})


def tool_call(name: str, arguments: Mapping[str, object]) -> AbstractContextManager[trace.Span]:
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.arguments": json.dumps(arguments, default=str),
    }
    return tracer.start_as_current_span(f"execute_tool {name}", attributes=attributes)
