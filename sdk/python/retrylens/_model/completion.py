"""What stands for an answer's text. Equal answers to one prompt are votes, and no refusals."""

from __future__ import annotations

from typing import Any

from .values import fingerprint, lookup, parse

_TEXTS = [
    path.split(".")
    for path in (
        "choices.0.message.content",
        "content.#.text",
        "output.#.content.0.text",
        "output.message.content.#.text",
        "candidates.0.content.parts.#.text",
    )
]


def fingerprints(document: dict[str, Any]) -> dict[str, str]:
    """Those of internal/evidence/digest.go, for an answer that is not streamed."""
    found = next(filter(None, (lookup(document, path) for path in _TEXTS)), "")
    text = "".join(map(str, found)) if isinstance(found, list) else str(found)
    if not text:
        return {}
    prints = {"retrylens.completion.hash": fingerprint(text.encode(errors="replace"))}
    if text.lstrip().startswith("{") and isinstance(value := parse(text), dict):
        shape = sorted((name, _kind(member)) for name, member in value.items())
        prints["retrylens.completion.shape"] = fingerprint(ascii(shape).encode())
    return prints


def _kind(value: object) -> str:
    return "float" if type(value) is int else type(value).__name__
