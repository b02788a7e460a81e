# pip install opentelemetry-instrumentation-httpx opentelemetry-instrumentation-urllib3
# Import once at start-up. Covers httpx, httpx2, urllib3 and requests, but not aiohttp.
import logging
import os
from importlib.util import find_spec

from opentelemetry import trace
from opentelemetry.instrumentation import httpx, urllib3

CAPTURE = "OTEL_INSTRUMENTATION_HTTP_CAPTURE_HEADERS_CLIENT"
os.environ[f"{CAPTURE}_REQUEST"] = "idempotency-key,x-stainless-retry-count"
os.environ[f"{CAPTURE}_RESPONSE"] = "retry-after,retry-after-ms,x-litellm-(attempted-.*|model-name)"


def mark(span: trace.Span, *_: object) -> None:
    span.set_attribute("retrylens.http.complete", True)


async def mark_async(span: trace.Span, *_: object) -> None:
    mark(span)


urllib3.URLLib3Instrumentor().instrument(request_hook=mark)
for module in filter(find_spec, ["httpx", "httpx2"]):
    instrumentor = getattr(httpx, f"{module.upper()}ClientInstrumentor")()
    instrumentor.instrument(request_hook=mark, async_request_hook=mark_async)

# urllib3 retries beneath its span, and says so only in its log.
logger = logging.getLogger("urllib3.connectionpool")
level = logger.getEffectiveLevel()


def note_retry(record: logging.LogRecord) -> bool:
    if record.getMessage().startswith("Retry"):
        trace.get_current_span().add_event(record.getMessage())
    return record.levelno >= level


logger.addFilter(note_retry)
logger.setLevel(logging.DEBUG)
