"""A Lambda function."""

import retrylens  # noqa: F401
from model import ask


def handle(event: object, _context: object) -> str:
    ask(event)
    return "done"
