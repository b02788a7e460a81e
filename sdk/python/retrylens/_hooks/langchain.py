"""LangChain and LangGraph.

Their invocations are often generators, whose context is their caller's. So a run is found through
LangChain's own record of the runnable that is under way.
"""

from __future__ import annotations

import sys
import weakref
from typing import Any

from .._export.otlp import Attributes
from .._spans import parents
from .._spans.run import Run
from .._spans.span import Span
from .._spans.tool import Tool
from .patch import After, Patches

_REFUSALS = ("OutputParserException", "ValidationError")

# The outermost invocation, by the run id of each runnable within it.
_runs: weakref.WeakValueDictionary[object, Run] = weakref.WeakValueDictionary()
_roots: weakref.WeakValueDictionary[object, Run] = weakref.WeakValueDictionary()


def _under_way() -> Span | None:
    configs = sys.modules.get("langchain_core.runnables.config")
    variable = getattr(configs, "var_child_runnable_config", None)
    config = variable.get() if variable and _roots else None
    return _runs.get(getattr(config.get("callbacks"), "parent_run_id", None)) if config else None


def _start(manager: Any, *_: Any, **given: Any) -> After:
    def after(started: Any, _error: BaseException | None) -> None:
        if started is None:
            return
        run = _runs.get(manager.parent_run_id)
        if run is None or run.end:
            thread = manager.metadata.get("thread_id") or manager.metadata.get("session_id")
            attributes: Attributes = {"gen_ai.conversation.id": thread and str(thread)}
            name = str(given.get("name") or "chain")
            run = _roots[started.run_id] = Run(name, "framework", attributes)
            # There, LangChain keeps no record of the runnable in asynchronous code.
            if sys.version_info < (3, 11) and manager.is_async:
                run.enter()
        _runs[started.run_id] = run

    return after


def _close(manager: Any, error: BaseException | None) -> None:
    _runs.pop(manager.run_id, None)
    if run := _roots.pop(manager.run_id, None):
        run.close(error)


def _end(manager: Any, *_: Any, **_given: Any) -> None:
    _close(manager, None)


def _note_refusal(manager: Any, error: BaseException) -> None:
    """A parser's failure within an invocation shows why the model is then asked again."""
    run = _runs.get(manager.run_id)
    if run and manager.run_id not in _roots and type(error).__name__ in _REFUSALS:
        step = Run("parser", "framework", {})
        parents.put_under(step, run)
        step.use()
        step.close(error)


def _fail(manager: Any, error: BaseException, *_: Any, **_given: Any) -> None:
    _note_refusal(manager, error)
    # A caller that stops reading a stream has what it wants.
    _close(manager, None if isinstance(error, GeneratorExit) else error)


def chains(module: Any, patches: Patches) -> None:
    for prefix in ("", "Async"):
        starting = getattr(module, prefix + "CallbackManager")
        running = getattr(module, prefix + "CallbackManagerForChainRun")
        patches.around(starting, "on_chain_start", _start, awaited=bool(prefix))
        patches.around(running, "on_chain_end", _end, awaited=bool(prefix))
        patches.around(running, "on_chain_error", _fail, awaited=bool(prefix))
    parents.finders.append(_under_way)


def _run_tool(tool: Any, tool_input: Any, *_: Any, **given: Any) -> After:
    if isinstance(tool_input, dict) and hasattr(tool, "_filter_injected_args"):
        tool_input = tool._filter_injected_args(tool_input)  # These can hold the whole prompt.
    span = Tool(tool.name, given.get("tool_call_id"), tool_input)

    def after(result: Any, error: BaseException | None) -> None:
        if hasattr(result, "tool_call_id"):
            span.close(result.content, error, refused=result.status == "error")
        else:
            span.close(result, error)

    return after


def tools(module: Any, patches: Patches) -> None:
    patches.around(module.BaseTool, "run", _run_tool)
    patches.around(module.BaseTool, "arun", _run_tool, awaited=True)
