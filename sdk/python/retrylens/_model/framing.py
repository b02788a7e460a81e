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

_TEXT_MARKS = (
    b'"finish_reason":null',
    b'"type":"text_delta"',
    b'"type":"thinking_delta"',
    b'_text.delta"',
)
_OTHER_MARKS = (b'_tokens"', b'"error"', b'"tool_calls":[')


def _is_only_text(event: bytearray) -> bool:
    """Knows most events without parsing them. Text cannot forge a mark: its quotes are escaped."""
    holds = event.__contains__
    return any(map(holds, _TEXT_MARKS)) and not any(map(holds, _OTHER_MARKS))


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
        *events, rest = self.held.replace(b"\r\n", b"\n").split(b"\n\n")
        self.held = rest
        for event in events:
            self._read(event)

    def finish(self) -> None:
        self._read(self.held)  # Some servers leave out the last blank line.

    def _read(self, event: bytearray) -> None:
        if self.answer.id and _is_only_text(event):
            return
        data = [line[5:] for line in event.split(b"\n") if line.startswith(b"data:")]
        if data:
            self.answer.read(parse(b"\n".join(data)))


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
