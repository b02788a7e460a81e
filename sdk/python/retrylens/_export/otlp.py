"""Writes OTLP as JSON."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring_ascii as quote
from urllib.parse import unquote

from .._boot import settings

Attributes = dict[str, str | int | bool | None]

INTERNAL, CLIENT = 1, 3


def _attributes(attributes: Mapping[str, str | int | bool | None]) -> str:
    written = []
    for key, value in attributes.items():
        if isinstance(value, str):
            if value:
                written.append(f'{{"key":{quote(key)},"value":{{"stringValue":{quote(value)}}}}}')
        elif value is True:
            written.append(f'{{"key":{quote(key)},"value":{{"boolValue":true}}}}')
        elif value:
            written.append(f'{{"key":{quote(key)},"value":{{"intValue":"{value:d}"}}}}')
    return ",".join(written)


def span(
    *,
    trace: str,
    span_id: str,
    parent: str = "",
    name: str,
    kind: int = INTERNAL,
    start: int,
    end: int,
    attributes: Attributes,
    failure: str | None = None,
) -> str:
    """Attributes that are empty, false or zero are left out."""
    status = "" if failure is None else f',"status":{{"code":2,"message":{quote(failure)}}}'
    return (
        f'{{"traceId":"{trace}","spanId":"{span_id}","parentSpanId":"{parent}",'
        f'"name":{quote(name)},"kind":{kind},"startTimeUnixNano":"{start}",'
        f'"endTimeUnixNano":"{end}","attributes":[{_attributes(attributes)}]{status}}}'
    )


def new_resource() -> Attributes:
    resource: Attributes = {}
    for pair in settings.RESOURCE.split(","):
        key, _, value = pair.partition("=")
        resource[key.strip()] = unquote(value.strip())
    named = settings.SERVICE or resource.get("service.name")
    return resource | {
        "service.name": named
        or os.environ.get("AWS_LAMBDA_FUNCTION_NAME")
        or os.path.basename(os.path.abspath(settings.ROOT)),
        "service.instance.id": os.urandom(8).hex(),
        "telemetry.sdk.language": "python",
        "process.pid": os.getpid(),
    }


def batch(resource: Attributes, spans: Iterable[str]) -> bytes:
    return (
        f'{{"resourceSpans":[{{"resource":{{"attributes":[{_attributes(resource)}]}},'
        f'"scopeSpans":[{{"scope":{{"name":"retrylens.hooks"}},"spans":[{",".join(spans)}]}}]}}]}}'
    ).encode()
