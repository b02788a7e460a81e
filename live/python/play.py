"""`play.py MODULE INSTRUMENTATION MODE` plays scenes, a JSON line in and out for each."""

import asyncio
import contextlib
import importlib
import json
import logging
import sys

from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.instrumentation.httpx import HTTPX2ClientInstrumentor
from opentelemetry.instrumentation.logging.handler import LoggingHandler
from opentelemetry.instrumentation.urllib3 import URLLib3Instrumentor
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor

import export
from scene import Scene, Tool
from spans import agent_run
from stacks import Stack
from tools import Toolbox, hedged


def instrument(mode: str) -> LoggerProvider:
    logs = LoggerProvider()
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    _logs.set_logger_provider(logs)
    logging.getLogger().addHandler(logging.NullHandler())
    if mode in ("snippet", "everything"):
        importlib.import_module("http_spans")
    if mode in ("logs", "everything"):
        handler = LoggingHandler(logger_provider=logs)
        # The exporter's own requests are logged too, and would keep it busy for ever.
        handler.addFilter(lambda _: trace.get_current_span().is_recording())
        logging.getLogger().addHandler(handler)
        logging.getLogger().setLevel(logging.INFO)
        for name in ("urllib3.connectionpool", "openai", "anthropic"):
            logging.getLogger(name).setLevel(logging.DEBUG)
    if mode in ("httpx", "http"):
        HTTPX2ClientInstrumentor().instrument()
    if mode == "http":
        URLLib3Instrumentor().instrument()
    return logs


async def play(stack: Stack, scene: Scene) -> None:
    async def ask(tools: list[Tool]) -> str:
        return await stack.run(scene, tools)

    tools = Toolbox(scene, ask).offered()

    def root() -> contextlib.AbstractContextManager[object]:
        return agent_run("support", scene.task) if scene.spans else contextlib.nullcontext()

    try:
        with root():
            await (hedged(lambda: ask(tools)) if scene.hedge else ask(tools))
    except Exception:
        if not scene.resume:
            raise
        with root():
            await ask(tools)


def main(module: str, instrumentation: str, mode: str) -> None:
    # Frameworks print to standard output, which is the harness's channel.
    replies, sys.stdout = sys.stdout, sys.stderr
    logs = instrument(mode)
    stack: Stack = importlib.import_module(f"stacks.{module}").Agent()
    if mode != "tap-only":
        stack.instrument(instrumentation)
    for line in sys.stdin:
        scene = Scene(**json.loads(line))
        error = ""
        try:
            asyncio.run(play(stack, scene))
        except Exception as failure:
            error = repr(failure)
        export.provider.force_flush()
        logs.force_flush()
        print(json.dumps({"error": error}), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
