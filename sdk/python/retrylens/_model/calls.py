"""Gathers the tool calls of an answer, whole or from the events of a stream."""

from __future__ import annotations

from typing import Any

from .values import MAX_TEXT, cut, lookup, objects, text

_MAX_CALLS = 256


class Calls:
    def __init__(self) -> None:
        self._calls: dict[str, dict[str, Any]] = {}

    def all(self) -> list[dict[str, Any]]:
        return [call | {"arguments": cut(call["arguments"])} for call in self._calls.values()]

    def read(self, document: dict[str, Any]) -> None:
        if "choices" in document:
            self._read_chat(document)
        elif "candidates" in document:
            for part in objects(lookup(document, ("candidates", "0", "content", "parts"))):
                if isinstance(call := part.get("functionCall"), dict):
                    self._begin(
                        len(self._calls), call.get("id"), call.get("name"), call.get("args")
                    )
        elif "contentBlockIndex" in document:
            at = document.get("contentBlockIndex")
            self._read_block(at, document.get("start"))
            self._extend(at, lookup(document, ("delta", "toolUse", "input")))
        elif "index" in document:
            self._read_block(document["index"], document.get("content_block"))
            self._extend(document["index"], lookup(document, ("delta", "partial_json")))
        elif document.get("type") == "response.output_item.done":
            self._read_block(document.get("output_index"), document.get("item"))
        else:
            blocks = (
                lookup(document, ("output", "message", "content"))
                or lookup(document, ("response", "output"))
                or document.get("output")
                or document.get("content")
            )
            for at, block in enumerate(objects(blocks)):
                self._read_block(at, block)

    def _read_chat(self, document: dict[str, Any]) -> None:
        for at, call in enumerate(
            objects(lookup(document, ("choices", "0", "message", "tool_calls")))
        ):
            name, arguments = (lookup(call, ("function", key)) for key in ("name", "arguments"))
            self._begin(at, call.get("id"), name, arguments)
        for call in objects(lookup(document, ("choices", "0", "delta", "tool_calls"))):
            name, more = (lookup(call, ("function", key)) for key in ("name", "arguments"))
            index = str(call.get("index"))
            known = self._calls.get(index)
            if known and call.get("id") and call["id"] != known["id"]:
                # Some servers give every call the index 0.
                self._calls[known["id"]] = self._calls.pop(index)
            if name and index not in self._calls:
                self._begin(index, call.get("id"), name, None)
            self._extend(index, more)

    def _read_block(self, at: object, block: Any) -> None:
        if not isinstance(block, dict):
            return
        if isinstance(use := block.get("toolUse"), dict):
            self._begin(at, use.get("toolUseId"), use.get("name"), use.get("input"))
        elif block.get("type") == "tool_use":
            self._begin(at, block.get("id"), block.get("name"), block.get("input"))
        elif block.get("type") in ("function_call", "custom_tool_call"):
            arguments = block.get("arguments", block.get("input"))
            self._begin(at, block.get("call_id"), block.get("name"), arguments)

    def _begin(self, at: object, call_id: Any, name: Any, arguments: Any) -> None:
        if len(self._calls) < _MAX_CALLS:
            given = {} if arguments is None else arguments
            self._calls[str(at)] = {"id": text(call_id), "name": text(name), "arguments": given}

    def _extend(self, at: object, more: Any) -> None:
        call = self._calls.get(str(at))
        if call and text(more) and len(so_far := text(call["arguments"])) < MAX_TEXT:
            call["arguments"] = so_far + more
