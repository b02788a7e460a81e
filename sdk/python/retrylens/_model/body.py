"""Reads a copy of a response's body as it passes."""

from __future__ import annotations

import _thread

from .._boot.tracebacks import is_from_signal
from . import framing
from .answer import Answer
from .encoding import Decode, decoder
from .errors import error_text
from .values import parse

# A chunk costs one append. Reading begins at this much, or at the end.
_BLOCK = 64 << 10


class Body:
    def __init__(self, content_type: str, encoding: str, operation: str, refused: bool) -> None:
        self.answer = Answer()
        self._refused = refused
        self._reader = framing.for_body(self.answer, content_type.lower(), operation)
        if refused:
            self._reader = framing.Whole(self.answer)
        self._encoding = encoding
        self._decode: Decode | None = None
        self._chunks: list[bytes] = []
        self._size = self._thread = 0

    def feed(self, data: bytes) -> None:
        if self._refused and self._reader.held:
            return  # An error's first block is enough.
        self._chunks.append(bytes(data))
        self._size, self._thread = self._size + len(data), _thread.get_ident()
        if self._size >= _BLOCK:
            self._catch_up()

    def peek(self) -> Answer:
        """The answer so far. Only the thread that receives it may read on."""
        if self._thread == _thread.get_ident():
            self._catch_up()
        return self.answer

    def _catch_up(self) -> None:
        chunks, self._chunks, self._size = self._chunks, [], 0
        data = b"".join(chunks)
        if self._encoding and data:
            try:
                self._decode = self._decode or decoder(self._encoding)
                data = self._decode(data)
            except Exception as error:  # Each library has its own. The client fails on it too.
                if is_from_signal(error):
                    raise
                return
        self._reader.feed(data)

    def finish(self) -> None:
        self._catch_up()
        if self._refused:
            self.answer.error = error_text(parse(self._reader.held))
        else:
            self._reader.finish()
