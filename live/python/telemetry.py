"""The application's own OpenTelemetry. Importing this sets the global tracer provider."""

import importlib
import logging

from opentelemetry import _logs, trace
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.instrumentation.httpx import HTTPX2ClientInstrumentor
from opentelemetry.instrumentation.logging.handler import LoggingHandler
from opentelemetry.instrumentation.urllib3 import URLLib3Instrumentor
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor

import export

logs = LoggerProvider()


def instrument(mode: str) -> None:
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    _logs.set_logger_provider(logs)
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


def flush() -> None:
    export.provider.force_flush()
    logs.force_flush()
