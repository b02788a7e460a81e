"""Writes a stack as the attribute retrylens.frames."""

from __future__ import annotations

from json.encoder import encode_basestring_ascii as quote

from .._flow.stack import Entry, Stack


def _entry(entry: Entry) -> str:
    place, call, line = entry
    known = f'"call":{call:d},' if call else ""
    if isinstance(place, str):
        return f'{{{known}"library":{quote(place)}}}'
    return (
        f'{{{known}"file":{quote(place.file)},"line":{line},'
        f'"function":{quote(place.name)},"def":{place.line}}}'
    )


def write(stack: Stack) -> str:
    return f"[{','.join(map(_entry, stack))}]" if stack else ""
