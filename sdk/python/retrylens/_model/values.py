"""Helpers for JSON whose shape cannot be trusted."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any

MAX_TEXT = 64 << 10
# The most that Anthropic takes in one request.
MAX_BODY = 32 << 20

encode = json.JSONEncoder(separators=(",", ":")).encode


def parse(data: bytes | bytearray | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def lookup(value: Any, path: Sequence[str]) -> Any:
    """In a path, "0" is a list's first item. "#" is all of its items or, at the end, its length."""
    for at, step in enumerate(path):
        if isinstance(value, dict):
            value = value.get(step)
        elif not isinstance(value, list) or not value:
            return None
        elif step != "#":
            value = value[0] if step == "0" else None
        elif rest := path[at + 1 :]:
            return [found for item in value if (found := lookup(item, rest)) is not None]
        else:
            return len(value)
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def cut(value: Any) -> Any:
    """The value itself if it is small enough to send, and else the start of its text."""
    written = value if isinstance(value, str) else encode(value)
    return value if len(written) <= MAX_TEXT else written[:MAX_TEXT]


def fingerprint(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return "h1:" + digest.hexdigest()[:16]
