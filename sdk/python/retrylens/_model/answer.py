"""What an answer says of itself, in the provider's own words."""

from __future__ import annotations

from typing import Any

from .calls import Calls
from .errors import error_text
from .values import lookup, text

# internal/audit/wire/kept_paths.txt
KEPT_PATHS = (
    *("id", "responseId", "model", "modelVersion", "type", "status", "background"),
    *("usage", "usageMetadata", "tool_usage", "x_groq.usage", "amazon-bedrock-invocationMetrics"),
    *("service_tier", "serviceTier", "stop_reason", "stopReason", "delta.stop_reason"),
    *("incomplete_details.reason", "choices.0.finish_reason", "candidates.0.finishReason"),
    *("promptFeedback.blockReason", "output.#.type", "output.#.action.type"),
    "candidates.0.groundingMetadata.webSearchQueries.#",
)
_STEPS = [(path, path.split(".")) for path in KEPT_PATHS]
_STOPS = ("_reason", "Reason")
_LAST = ("response.completed", "response.incomplete")
_ENVELOPES = ("message", "response", "interaction")
_IDS = ("id", *(f"{name}.id" for name in _ENVELOPES))


class Answer:
    def __init__(self) -> None:
        self.kept: dict[str, Any] = {}
        self.calls = Calls()
        self.error = ""
        self.fingerprints: dict[str, str] = {}

    @property
    def id(self) -> str:
        return text(next(filter(None, map(self.kept.get, _IDS)), ""))

    def is_complete(self) -> bool:
        return any(path.endswith(_STOPS) for path in self.kept) or self.kept.get("type") in _LAST

    def read(self, document: Any) -> None:
        """Take in a whole answer, or one event of a stream."""
        if not isinstance(document, dict):
            return
        self._keep("", document)
        for name in _ENVELOPES:
            if isinstance(inner := document.get(name), dict):
                self._keep(name + ".", inner)
        self.calls.read(document)

    def _keep(self, prefix: str, document: dict[str, Any]) -> None:
        for path, steps in _STEPS:
            if steps[0] in document and (value := lookup(document, steps)) not in (None, "", []):
                self.kept[prefix + path] = value
        error = document.get("error")
        said = lookup(error, ("message",)) if isinstance(error, dict) else error
        if said or document.get("type") == "error":
            self.error = error_text(document) or "error"
