"""Undoes a Content-Encoding, with the library that the client uses for it."""

from __future__ import annotations

import sys
import zlib
from collections.abc import Callable

Decode = Callable[[bytes], bytes]


def decoder(encoding: str) -> Decode:
    """Raises LookupError for an encoding that no library in this process reads."""
    steps = [_step(name.strip()) for name in reversed(encoding.lower().split(","))]

    def decode(data: bytes) -> bytes:
        for step in steps:
            data = step(data)
        return data

    return decode


def _step(name: str) -> Decode:
    if name in ("gzip", "x-gzip", "deflate"):
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress
    decode: Decode = bytes
    if name == "br":
        decode = (sys.modules.get("brotli") or sys.modules["brotlicffi"]).Decompressor().process
    elif name == "zstd":
        if zstd := sys.modules.get("compression.zstd") or sys.modules.get("backports.zstd"):
            return _frames(zstd.ZstdDecompressor)
        return _frames(sys.modules["zstandard"].ZstdDecompressor().decompressobj)
    return decode


def _frames(new: Callable[[], zlib._Decompress]) -> Decode:
    """A stream may be compressed as many frames, and a decompressor reads one."""
    frame = new()

    def decode(data: bytes) -> bytes:
        nonlocal frame
        decoded = b""
        while data:
            if frame.eof:
                frame = new()
            decoded += frame.decompress(data)
            data = frame.unused_data if frame.eof else b""
        return decoded

    return decode
