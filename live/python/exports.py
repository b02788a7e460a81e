"""`exports.py RECORDING DIR` sends recorded spans through real tools, and saves their exports.

RECORDING is unpacked JSON. Phoenix is in this environment, and Jaeger's file needs
jaeger-all-in-one on the PATH, such as conda-forge's.
"""

import base64
import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx
from google.protobuf import json_format
from opentelemetry.exporter.zipkin.json.v2 import JsonV2Encoder
from opentelemetry.exporter.zipkin.node_endpoint import NodeEndpoint
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.trace.export import ConsoleSpanExporter
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode
from phoenix.client import Client


def as_protobuf(export: dict[str, Any]) -> Any:
    """OTLP's JSON has ids in hex, where protobuf's has them in base64."""
    text = re.sub(
        r'("(?:traceId|spanId|parentSpanId)": ")([0-9a-f]*)',
        lambda found: found[1] + base64.b64encode(bytes.fromhex(found[2])).decode(),
        json.dumps(export),
    )
    return json_format.Parse(text, ExportTraceServiceRequest())


def value_of(value: Any) -> Any:
    kind = value.WhichOneof("value")
    if kind == "array_value":
        return [value_of(item) for item in value.array_value.values]
    return getattr(value, kind or "string_value")


def attributes_of(holder: Any) -> dict[str, Any]:
    return {pair.key: value_of(pair.value) for pair in holder.attributes}


def sdk_spans(request: Any) -> Iterator[ReadableSpan]:
    for group in request.resource_spans:
        for scoped in group.scope_spans:
            for span in scoped.spans:
                trace, parent = int.from_bytes(span.trace_id), int.from_bytes(span.parent_span_id)
                yield ReadableSpan(
                    name=span.name,
                    context=SpanContext(trace, int.from_bytes(span.span_id), is_remote=False),
                    parent=SpanContext(trace, parent, is_remote=False) if parent else None,
                    resource=Resource(attributes_of(group.resource)),
                    attributes=attributes_of(span),
                    events=[Event(e.name, attributes_of(e), e.time_unix_nano) for e in span.events],
                    kind=SpanKind(span.kind - 1),
                    status=Status(StatusCode(span.status.code), span.status.message or None),
                    start_time=span.start_time_unix_nano,
                    end_time=span.end_time_unix_nano,
                    instrumentation_scope=InstrumentationScope(
                        scoped.scope.name, scoped.scope.version
                    ),
                )


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def until(ready: Callable[[], Any]) -> None:
    for _ in range(300):
        with contextlib.suppress(httpx.HTTPError):
            if ready():
                return
        time.sleep(1)
    raise TimeoutError


@contextlib.contextmanager
def running(command: list[str], env: dict[str, str]) -> Iterator[None]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | env, stdout=quiet, stderr=quiet) as server:
        try:
            yield
        finally:
            server.terminate()


def through_jaeger(zipkin: str, service: str, count: int) -> str:
    ports = """admin.http. collector.grpc-server. collector.http-server. collector.zipkin.
        http-server. processor.jaeger-binary.server- processor.jaeger-compact.server-
        processor.zipkin-compact.server- query.grpc-server. query.http-server."""
    at = {name: free_address() for name in ports.split()}
    flags = [f"--{name}host-port={address}" for name, address in at.items()]
    search = f"http://{at['query.http-server.']}/api/traces?service={service}&limit=1000&start=1"
    command = ["jaeger-all-in-one", "--collector.queue-size=100000", *flags]
    with running(command, {"JAEGER_DISABLED": "true"}):
        until(lambda: httpx.get(search).is_success)
        httpx.post(
            f"http://{at['collector.zipkin.']}/api/v2/spans", json=json.loads(zipkin)
        ).raise_for_status()
        until(lambda: sum(len(t["spans"]) for t in httpx.get(search).json()["data"]) == count)
        return httpx.get(search).text


def through_phoenix(requests: list[Any], count: int, out: Path) -> None:
    address = free_address()
    host, port = address.split(":")
    with tempfile.TemporaryDirectory() as folder:
        env = {
            "PHOENIX_HOST": host,
            "PHOENIX_PORT": port,
            "PHOENIX_GRPC_PORT": "0",
            "PHOENIX_WORKING_DIR": folder,
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
            "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
        }
        with running([str(Path(sys.executable).with_name("phoenix")), "serve"], env):
            server = httpx.Client(base_url=f"http://{address}", timeout=120)
            until(lambda: server.get("/healthz").is_success)
            protobuf = {"Content-Type": "application/x-protobuf"}
            for request in requests:
                body = request.SerializeToString()
                server.post("/v1/traces", content=body, headers=protobuf).raise_for_status()
            spans = Client(http_client=server).spans
            until(lambda: len(spans.get_spans(project_identifier="default", limit=count)) == count)
            frame = spans.get_spans_dataframe(limit=count, timeout=120)
            listed = spans.get_spans(project_identifier="default", limit=count)
    frame.to_csv(out / "phoenix.csv")
    frame.to_json(out / "phoenix.jsonl", orient="records", lines=True)
    (out / "phoenix-api.json").write_text(json.dumps({"data": listed}))


def main(recording: Path, out: Path) -> None:
    exports = [e for e in json.loads(recording.read_text())["exports"] if "resourceSpans" in e]
    requests = [as_protobuf(export) for export in exports]
    spans = [span for request in requests for span in sdk_spans(request)]
    (out / "otlp.jsonl").write_text("".join(json.dumps(export) + "\n" for export in exports))
    with (out / "console.txt").open("w") as console:
        for span in spans:
            print("Working on", span.name, file=console)
            ConsoleSpanExporter(out=console).export([span])

    service = str(spans[0].resource.attributes["service.name"])
    endpoint = NodeEndpoint()
    endpoint.service_name = service
    zipkin = JsonV2Encoder(max_tag_value_length=1 << 20).serialize(spans, endpoint)
    (out / "zipkin.json").write_text(zipkin)
    (out / "jaeger.json").write_text(through_jaeger(zipkin, service, len(spans)))
    through_phoenix(requests, len(spans), out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
