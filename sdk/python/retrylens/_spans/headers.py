"""The headers that are reported. Any other may hold a credential."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._export.otlp import Attributes

Headers = Iterable[tuple[Any, Any]]

_KEPT = {
    "request": {
        *("x-stainless-retry-count", "x-client-request-id", "idempotency-key", "x-idempotency-key"),
        *("amz-sdk-invocation-id", "amz-sdk-request"),
    },
    "response": {
        *("retry-after", "retry-after-ms", "x-should-retry", "x-request-id", "request-id"),
        *("x-generation-id", "x-amzn-requestid", "x-amzn-errortype", "apim-request-id"),
        *("x-litellm-call-id", "x-litellm-model-name"),
        *("x-litellm-attempted-retries", "x-litellm-attempted-fallbacks"),
    },
}


def lowered(headers: Headers) -> dict[str, str]:
    # A function for these two would take a tenth of the hooks' time.
    return {
        (name.decode("latin-1") if type(name) is bytes else str(name)).lower(): (
            value.decode("latin-1") if type(value) is bytes else str(value)
        )
        for name, value in headers
    }


def kept(side: str, headers: dict[str, str]) -> Attributes:
    return {f"http.{side}.header.{name}": headers[name] for name in headers.keys() & _KEPT[side]}
