"""A WSGI application that asks the same for every visitor."""

from typing import Any

from model import ask


def app(_environ: Any, start_response: Any) -> list[bytes]:
    ask("the same")
    start_response("200 OK", [])
    return [b"done"]
