# pip install opentelemetry-sdk opentelemetry-exporter-otlp-proto-http
# Import first. Set OTEL_SERVICE_NAME and OTEL_EXPORTER_OTLP_ENDPOINT.
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, sampling
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider(sampler=sampling.ALWAYS_ON)
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
