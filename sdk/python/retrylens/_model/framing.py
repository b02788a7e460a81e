"""Cuts a body into its JSON documents, in memory that does not grow with a stream's length."""

from __future__ import annotations

import binascii
import json
import re
import struct

from .answer import Answer
from .completion import fingerprints
from .errors import error_text
from .values import MAX_BODY, parse


def _is_only_text(event: str) -> bool:
    """Knows most events without parsing them. Text cannot forge a mark: its quotes are escaped."""
    return (
        '"finish_reason":null' in event
        or '"type":"text_delta"' in event
        or '"type":"thinking_delta"' in event
        or '_text.delta"' in event
    ) and not ('_tokens"' in event or '"error"' in event or '"tool_calls":[' in event)


class Whole:
    """One document, or the array in which Gemini streams when events were not asked for."""

    def __init__(self, answer: Answer) -> None:
        self.answer = answer
        self.held = bytearray()

    def feed(self, data: bytes) -> None:
        if len(self.held) <= MAX_BODY:
            self.held += data

    def finish(self) -> None:
        document = parse(self.held)
        if document is None and self.held.startswith(b"["):  # Cut short after a whole element.
            document = parse(self.held.rstrip(b", \r\n") + b"]")
        if document is None and self.held.startswith((b"data:", b"event:")):
            events = Events(self.answer)  # A stream under the wrong content type.
            events.feed(bytes(self.held))
            events.finish()
        if isinstance(document, dict):
            self.answer.fingerprints = fingerprints(document)
        for part in document if isinstance(document, list) else [document]:
            self.answer.read(part)


class Ends(Whole):
    """Embeddings, which can take 100 MB and say what matters before or after the vectors."""

    _KEPT = 4096
    _FIELD = re.compile(r'"(id|model|usage|usageMetadata)"\s*:\s*')

    def feed(self, data: bytes) -> None:
        self.held += data
        del self.held[self._KEPT : -self._KEPT]

    def finish(self) -> None:
        ends = self.held.decode(errors="replace")
        for field in self._FIELD.finditer(ends):
            try:
                self.answer.read({field[1]: json.JSONDecoder().raw_decode(ends, field.end())[0]})
            except ValueError:
                continue


class Events(Whole):
    """Server-sent events."""

    def feed(self, data: bytes) -> None:
        super().feed(data)
        # Text is searched several times as fast as bytes, and Latin-1 keeps each byte as it is.
        *events, rest = self.held.decode("latin-1").replace("\r\n", "\n").split("\n\n")
        self.held = bytearray(rest, "latin-1")
        has_id = self.answer.id
        for event in events:
            if not (has_id and _is_only_text(event)):
                self._read(event)
                has_id = self.answer.id

    def finish(self) -> None:
        self._read(self.held.decode("latin-1"))  # Some servers leave out the last blank line.

    def _read(self, event: str) -> None:
        data = [line[5:] for line in event.split("\n") if line.startswith("data:")]
        if data:
            self.answer.read(parse("\n".join(data).encode("latin-1")))


class Frames(Whole):
    """Bedrock's event stream: two lengths and a checksum, headers, a payload and a checksum."""

    # A header's name, the type of a string, its length and the string.
    _FAULT = re.compile(rb":(?:exception-type|error-code)\x07\0.(\w+)", re.S)

    def feed(self, data: bytes) -> None:
        super().feed(data)
        while len(self.held) >= 12:
            length, headers = struct.unpack_from(">II", self.held)
            if not 16 + headers <= length <= len(self.held):
                return
            self._read(bytes(self.held[12 : 12 + headers]), self.held[12 + headers : length - 4])
            del self.held[:length]

    def finish(self) -> None:
        return

    def _read(self, headers: bytes, payload: bytearray) -> None:
        document = parse(payload)
        if fault := self._FAULT.search(headers):
            self.answer.error = ": ".join(filter(None, [fault[1].decode(), error_text(document)]))
        elif isinstance(document, dict) and isinstance(document.get("bytes"), str):
            self.answer.read(parse(binascii.a2b_base64(document["bytes"])))
        else:
            self.answer.read(document)


def for_body(answer: Answer, content_type: str, operation: str) -> Whole:
    if "event-stream" in content_type:
        return Events(answer)
    if "amazon.eventstream" in content_type:
        return Frames(answer)
    return Ends(answer) if operation == "embeddings" else Whole(answer)
