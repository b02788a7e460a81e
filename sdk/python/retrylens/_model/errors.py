"""The words of an error that a server sent."""

from __future__ import annotations

from typing import Any

from .values import lookup

# The other fields may echo the request. The details tell an exhausted quota from a passing limit.
_FIELDS = [
    path.split(".")
    for path in (
        *("type", "__type", "code", "status", "error", "details.error_code", "title"),
        "details.#.violations.#.quotaId",
        *("message", "Message", "detail", "error_description", "errors.0.message"),
    )
]


def error_text(document: Any) -> str:
    if isinstance(document, list):  # Gemini's stream without events.
        document = lookup(document, "0")
    if isinstance(inner := lookup(document, ("error",)), dict):
        document = inner
    words = (word for path in _FIELDS for word in _strings(lookup(document, path)))
    return ": ".join(dict.fromkeys(word for word in words if word and word != "error"))


def _strings(value: Any) -> list[str]:
    if isinstance(value, list):
        return [word for item in value for word in _strings(item)]
    return [value] if isinstance(value, str) else []
