"""The OpenAI Agents SDK."""

from __future__ import annotations

import sys
from typing import Any

from .._flow import strand
from .._spans.run import Run
from .._spans.tool import Tool
from .patch import After, Patches


def _begin(_runner: Any, starting_agent: Any, *_: Any, **given: Any) -> Run:
    session = (
        getattr(given.get("session"), "session_id", None)
        or given.get("conversation_id")
        or getattr(given.get("run_config"), "group_id", None)
    )
    run = Run(
        starting_agent.name, "framework", {"gen_ai.conversation.id": session and str(session)}
    )
    run.enter()
    return run


def _run(*args: Any, **given: Any) -> After:
    run = _begin(*args, **given)
    return lambda _, error: run.close(error)


def _run_streamed(*args: Any, **given: Any) -> After:
    run = _begin(*args, **given)

    def ended(task: Any) -> None:
        # Asking the task for its exception would silence asyncio's warning that no one did.
        if task.cancelled():
            run.fail("cancelled", "the run was cancelled")
        run.close(getattr(task, "_exception", None))

    def after(result: Any, error: BaseException | None) -> None:
        run.leave()
        if error is not None:
            return run.close(error)
        result.run_loop_task.add_done_callback(ended)

    return after


def _run_tool(*, function_tool: Any, context: Any, arguments: str, **_: Any) -> After:
    span = Tool(function_tool.name, context.tool_call_id, arguments)
    return lambda result, error: span.close(
        result and result.output, error, refused=getattr(result, "is_sdk_generated_error", False)
    )


def _tell_model(*, error: BaseException, **_: Any) -> None:
    """The SDK turns a tool's exception into a result."""
    if isinstance(span := strand.entered.get(), Tool):
        span.fail_with(error)


def install(agents: Any, patches: Patches) -> None:
    patches.around(agents.run.AgentRunner, "run", _run, awaited=True)
    patches.around(agents.run.AgentRunner, "run_streamed", _run_streamed)
    execution = agents.run_internal.tool_execution
    patches.around(execution, "_invoke_function_tool_with_metadata", _run_tool, awaited=True)
    reporting = "maybe_invoke_function_tool_failure_error_function"
    patches.around(sys.modules["agents.tool"], reporting, _tell_model, awaited=True)
