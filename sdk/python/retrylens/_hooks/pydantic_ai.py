"""Pydantic AI."""

from __future__ import annotations

import sys
from typing import Any

from .._boot.tracebacks import hide_frame
from .._spans.run import Run
from .._spans.tool import Tool
from .patch import After, Patches


class _Iteration:
    """Stands for the context manager of `Agent.iter`, through which every run goes."""

    def __init__(self, inner: Any, agent: Any, given: dict[str, Any], patches: Patches) -> None:
        self._inner, self._agent, self._attempt = inner, agent, patches.attempt
        self._conversation = given.get("conversation_id")
        self._run: Run | None = None

    def _begin(self) -> None:
        conversation = self._conversation if self._conversation != "new" else None
        name = self._agent.name or "agent"
        self._run = Run(name, "framework", {"gen_ai.conversation.id": conversation})
        self._run.enter()

    def _close(self, error: BaseException | None) -> None:
        if self._run and not self._run.end:
            self._attempt(self._run.close, error)

    def __aenter__(self) -> Any:
        # No frame may stay between the agent and its caller, whose variable gives it its name.
        self._attempt(self._begin)
        return self._inner.__aenter__()

    async def __aexit__(self, kind: Any, error: BaseException | None, traceback: Any) -> Any:
        try:
            is_handled = await self._inner.__aexit__(kind, error, traceback)
        except BaseException as other:
            hide_frame(other)
            self._close(other)
            raise
        self._close(None if is_handled else error)
        return is_handled

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_inner"), name)

    def __del__(self) -> None:
        self._close(None)  # Entering failed.


def _run_tool(_manager: Any, validated: Any, *_: Any, **_given: Any) -> After:
    span = Tool(validated.call.tool_name, validated.call.tool_call_id, validated.call.args or {})
    if not validated.args_valid:
        span.attributes["retrylens.failure.class"] = "model_error"
    return lambda result, error: span.close(getattr(result, "return_value", result), error)


def install(module: Any, patches: Patches) -> None:
    def wrap(iterate: Any) -> Any:
        def watched(agent: Any, /, *args: Any, **given: Any) -> Any:
            return _Iteration(iterate(agent, *args, **given), agent, given, patches)

        return watched

    patches.replace(module.Agent, "iter", wrap)
    manager = sys.modules["pydantic_ai.tool_manager"].ToolManager
    patches.around(manager, "execute_tool_call", _run_tool, awaited=True)
