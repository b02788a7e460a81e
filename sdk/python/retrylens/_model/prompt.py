"""What stands for a prompt: fingerprints, and the tool results that it brings."""

from __future__ import annotations

import hashlib
import marshal
from typing import Any

from . import messages as shapes
from .messages import MODEL, RESULT, USER
from .values import fingerprint, lookup, text

# evidence.Complaints: how libraries and applications refuse an answer.
COMPLAINTS = (
    "automated feedback, not a message from the user",
    "fix the errors and try again",
    "correct your json only response",
    "recall the function correctly",
    "please fix your mistakes",
    "validation error",
    "failed validation",
    "not valid json",
    "invalid json",
    "jsondecodeerror",
    "could not parse",
    "could not be parsed",
    "failed to parse",
    "did not satisfy the constraints",
)
_FORCING = (
    ("tool_choice", "name"),
    ("tool_choice", "function", "name"),
    ("toolConfig", "toolChoice", "tool"),
)


def _packed(value: Any) -> bytes:
    # Ten times as fast as JSON. Later versions of the format depend on which objects are shared.
    return marshal.dumps(value, 2)


class Prompt:
    """Its fingerprints are those of internal/evidence/digest.go."""

    def __init__(self, body: dict[str, Any]) -> None:
        self.model = text(body.get("model"))
        self.follows = text(body.get("previous_response_id") or body.get("previous_interaction_id"))
        # The way to ask for structured output. No tool runs, as a rule.
        self.forces_tool = any(lookup(body, path) for path in _FORCING)
        system, messages = shapes.split(body)
        kinds = [shapes.kind(message) for message in messages]

        after_model = _after_last(kinds, MODEL)
        before_model = after_model
        while before_model and kinds[before_model - 1] == MODEL:
            before_model -= 1
        after_user = _after_last(kinds, USER)

        bare = [shapes.without_cache_marks(message) for message in messages]
        head = _packed([shapes.without_cache_marks(part) for part in system])
        upto = self._digests(bare, {before_model, after_user, len(bare)})
        self.hash = fingerprint(head, upto[len(bare)]) if system or messages else ""
        self.earlier = fingerprint(head, upto[before_model]) if after_model else ""
        self.opening = fingerprint(_timeless(system), upto[after_user]) if after_user else ""
        self.resumes = 0 < after_user < after_model

        newest = list(zip(messages[after_model:], kinds[after_model:], strict=True))
        said = " ".join(shapes.words(message) for message, kind in newest if kind == USER).lower()
        self.complaint = next((phrase for phrase in COMPLAINTS if phrase in said), "")
        self.results = [r for m, kind in newest if kind == RESULT for r in shapes.results(m)]

    def _digests(self, messages: list[Any], ends: set[int]) -> dict[int, bytes]:
        digest, start, digests = hashlib.sha256(self.follows.encode(errors="replace")), 0, {}
        for end in sorted(ends):
            # Past a list's own five bytes stand its items, one after the other.
            digest.update(memoryview(_packed(messages[start:end]))[5:])
            digests[end], start = digest.digest(), end
        return digests


def _after_last(kinds: list[int], kind: int) -> int:
    return len(kinds) - kinds[::-1].index(kind) if kind in kinds else 0


def _timeless(system: list[Any]) -> bytes:
    said = (
        shapes.words(part if isinstance(part, str | dict) else {"content": part}) for part in system
    )
    return "\n".join(said).encode(errors="replace").translate(None, b"0123456789")
