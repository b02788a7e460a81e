"""Which hook is loaded when which module is imported."""

from __future__ import annotations

import sys

from . import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

# A module, and the file and function in _hooks that patch it.
_HOOKS = {
    "threading": ("spawn", "threads"),
    "concurrent.futures.thread": ("spawn", "pools"),
    "asyncio.base_events": ("spawn", "tasks"),
    "uvloop": ("spawn", "uvloop_tasks"),
    "subprocess": ("children", "install"),
    "httpx": ("httpx", "install"),
    "httpx2": ("httpx", "install"),
    "urllib3": ("urllib3", "install"),
    "aiohttp": ("aiohttp", "install"),
    "langchain_core.callbacks.manager": ("langchain", "chains"),
    "langchain_core.tools.base": ("langchain", "tools"),
    "agents": ("openai_agents", "install"),
    "pydantic_ai.agent": ("pydantic_ai", "install"),
    "llama_index.core.tools.function_tool": ("llama_index", "install"),
    "mcp.client.session": ("mcp", "install"),
    "celery.signals": ("celery", "install"),
    "opentelemetry.sdk.trace": ("opentelemetry", "install"),
    "awslambdaric.lambda_runtime_client": ("aws_lambda", "install"),
}


def _hook(name: str, module: ModuleType) -> None:
    try:
        from .._hooks.patch import install_hook

        file, function = _HOOKS[name]
        install_hook(name.partition(".")[0], sys.modules.get(name, module), file, function)
    except Exception:
        return  # The import that the program asked for has succeeded.


def install() -> None:
    imports.watch(_HOOKS, _hook)
