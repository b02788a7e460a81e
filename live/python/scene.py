"""What the Go harness tells an agent about the scene to play."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from tenacity import AsyncRetrying, before_sleep_log, stop_after_attempt, wait_exponential

Tool = Callable[..., Awaitable[str]]


@dataclass(frozen=True)
class Scene:
    task: str
    tools_url: str
    instructions: str
    prompt: str
    # Whether the application makes a root span, and tool spans where no framework does.
    spans: bool = False
    tools: list[str] = field(default_factory=list)
    # How often each layer tries. The model's SDK keeps its own default of three.
    model_step_tries: int = 1
    tool_step_tries: int = 1
    tool_tries: int = 1
    urllib3_tries: int = 1
    # "httpx", "urllib3", "sdk" (a vendor's SDK above urllib3) or "hedged".
    tool_client: str = "httpx"
    model_timeout: float = 60
    tool_timeout: float = 60
    breaker: bool = False
    stream: bool = False
    hedge: bool = False
    resume: bool = False


def retrying(tries: int) -> AsyncRetrying:
    return AsyncRetrying(
        stop=stop_after_attempt(tries),
        wait=wait_exponential(multiplier=0.03),
        before_sleep=before_sleep_log(logging.getLogger("agent"), logging.INFO),
        reraise=True,
    )
