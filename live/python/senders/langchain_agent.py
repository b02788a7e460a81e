"""LangChain's agent. The variant names the tracers and the provider, joined by +."""

import importlib
import os
from typing import Any

from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_core.caches import InMemoryCache
from langchain_core.tracers.langchain import wait_for_all_tracers

from senders import Job, Sender, instrument


class Agent(Sender):
    def __init__(self, variant: str) -> None:
        self.parts = variant.split("+")
        self.callbacks: list[Any] = []
        if "langsmith" in self.parts:
            os.environ |= {"LANGSMITH_TRACING": "true", "LANGSMITH_TRACING_MODE": "otel"}
        if "langfuse" in self.parts:
            from langfuse import Langfuse
            from langfuse.langchain import CallbackHandler

            Langfuse(should_export_span=lambda _: False)
            self.callbacks.append(CallbackHandler())
        if "openinference" in self.parts:
            instrument("openinference.instrumentation.langchain")
        if "openai-spans" in self.parts:
            instrument("openinference.instrumentation.openai")
        if "snippet" in self.parts:
            importlib.import_module("http_spans")
        if "httpx" in self.parts:
            from opentelemetry.instrumentation.httpx import HTTPX2ClientInstrumentor

            HTTPX2ClientInstrumentor().instrument()

    def run(self, job: Job) -> None:
        if job.times == 1 or not hasattr(self, "cache"):
            self.cache = InMemoryCache()
        name, options = f"openai:{os.getenv('MODEL', 'gpt-4.1')}", {"stream_usage": True}
        if "anthropic" in self.parts:
            name, options = "anthropic:claude-sonnet-4-6", {}
        model = init_chat_model(name, cache=self.cache, streaming=job.stream, **options)
        agent = create_agent(model, job.offered(), system_prompt=job.instructions)
        agent.invoke({"messages": [("user", job.prompt)]}, {"callbacks": self.callbacks})

    def flush(self) -> None:
        wait_for_all_tracers()
