"""One module for each library whose telemetry is recorded. Each has an Agent that is a Sender."""

import importlib
import json
import os
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

BEDROCK_MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
ORDER_SCHEMA = {"type": "object", "properties": {"order_id": {"type": "string"}}}


@dataclass(frozen=True)
class Job:
    task: str
    tools_url: str
    instructions: str
    prompt: str
    tools: list[str]
    # Whether the application makes a root span.
    spans: bool
    stream: bool = False
    # How often the job is done. After the first time, a local cache has the answer.
    times: int = 1

    def offered(self) -> list[Callable[..., str]]:
        def get_order(order_id: str) -> str:
            """Look an order up."""
            with urllib.request.urlopen(f"{self.tools_url}/orders/{order_id}") as answer:
                return str(answer.read().decode())

        return [get_order] if self.tools else []


class Sender(ABC):
    @abstractmethod
    def run(self, job: Job) -> None: ...

    def flush(self) -> None:  # noqa: B027 - most senders hold nothing back
        """Hand what the library still holds to OpenTelemetry."""


def instrument(module: str) -> None:
    found = vars(importlib.import_module(module))
    name = next(n for n in found if n.endswith("Instrumentor") and n != "BaseInstrumentor")
    # Some refuse a newer SDK by its version alone.
    found[name]().instrument(skip_dep_check=True)


def upstream(name: str) -> str:
    return f"{os.environ['UPSTREAMS']}/{name}"


def chat(job: Job, create: Callable[..., Any], tools: list[Callable[..., str]]) -> None:
    """Run an agent's loop over a function that takes OpenAI's chat completion parameters."""
    messages: list[Any] = [
        {"role": "system", "content": job.instructions},
        {"role": "user", "content": job.prompt},
    ]
    if job.stream:
        list(create(messages=messages, stream=True, stream_options={"include_usage": True}))
        return
    schema = {"type": "function", "function": {"name": "get_order", "parameters": ORDER_SCHEMA}}
    offer = {"tools": [schema]} if tools else {}
    while (message := create(messages=messages, **offer).choices[0].message).tool_calls:
        messages.append(message.model_dump(exclude_none=True))
        for call in message.tool_calls:
            result = tools[0](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
