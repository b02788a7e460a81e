"""The messages of a prompt, in the shapes of OpenAI, Anthropic, Gemini and Bedrock."""

from __future__ import annotations

from typing import Any

from .values import cut, lookup, objects, text

SYSTEM, USER, MODEL, RESULT = range(4)

_SYSTEM_KEYS = ("system", "instructions", "systemInstruction", "system_instruction")
_MESSAGE_KEYS = ("messages", "input", "contents", "prompt", "inputText", "content", "requests")
_ROLES = {
    "system": SYSTEM,
    "developer": SYSTEM,
    "assistant": MODEL,
    "model": MODEL,
    "tool": RESULT,
    "function": RESULT,
}


def split(body: dict[str, Any]) -> tuple[list[Any], list[Any]]:
    """The system's text, and the other messages."""
    system = [body[key] for key in _SYSTEM_KEYS if body.get(key)]
    found: Any = next((body[key] for key in _MESSAGE_KEYS if body.get(key)), [])
    messages = found if isinstance(found, list) else [found]
    first = next((at for at, m in enumerate(messages) if kind(m) != SYSTEM), len(messages))
    return system + messages[:first], messages[first:]


def kind(message: Any) -> int:
    if not isinstance(message, dict):
        return USER
    role = message.get("role")
    if role == "user" and type(message.get("content")) is str:
        return USER
    if type(role) is str and role in _ROLES:
        return _ROLES[role]
    if not role:  # An item of the Responses API.
        item = text(message.get("type"))
        if item.endswith(("_call_output", "function_result")):
            return RESULT
        if item.endswith("_call") or item == "reasoning":
            return MODEL
    return RESULT if any(map(_is_result, _parts(message))) else USER


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    return objects(message.get("content") or message.get("parts"))


def _is_result(part: dict[str, Any]) -> bool:
    return (
        part.get("type") == "tool_result"
        or "toolResult" in part
        or "functionResponse" in part
        or "function_response" in part
    )


def without_cache_marks(message: Any) -> Any:
    """Agents move a cache mark to the newest message, and wrap its text in a block to do so."""
    if not isinstance(message, dict):
        return _unmarked(message)
    if isinstance(message.get("content"), str) and "cache_control" not in message:
        return message
    bare = {key: value for key, value in message.items() if key != "cache_control"}
    if "content" in bare:
        bare["content"] = _unmarked(bare["content"])
    return bare


def _unmarked(content: Any) -> Any:
    if not isinstance(content, list):
        return content
    blocks = [
        without_cache_marks(block)
        for block in content
        if not (isinstance(block, dict) and "cachePoint" in block)
    ]
    only = blocks[0] if len(blocks) == 1 and isinstance(blocks[0], dict) else {}
    return only["text"] if only.keys() == {"type", "text"} else blocks


def words(message: Any) -> str:
    if not isinstance(message, dict):
        return text(message)
    return text(message.get("content")) or " ".join(text(p.get("text")) for p in _parts(message))


def results(message: dict[str, Any]) -> list[dict[str, Any]]:
    parts = [part for part in _parts(message) if _is_result(part)]
    return [_result(part) for part in parts or [message]]


def _result(part: dict[str, Any]) -> dict[str, Any]:
    for wrapper in ("toolResult", "functionResponse", "function_response"):
        if isinstance(part.get(wrapper), dict):
            part = part[wrapper]
    ids = (part.get(key) for key in ("tool_call_id", "tool_use_id", "toolUseId", "call_id", "id"))
    given = next(
        (part[key] for key in ("content", "output", "response", "result") if key in part), ""
    )
    # Gemini takes only objects, so a tool's own result stands under one of these keys.
    if "response" in part and isinstance(given, dict) and list(given) in (["output"], ["result"]):
        (given,) = given.values()
    blocks = objects(given)
    if len(blocks) == 1 and "json" in blocks[0]:
        given = blocks[0]["json"]
    elif blocks and len(blocks) == len(given):  # Pictures and files are left out.
        given = "\n".join(text(block.get("text")) for block in blocks)
    return {
        "id": text(next(filter(None, ids), "")),
        "name": text(part.get("name")),
        "result": cut(given),
        "is_error": bool(
            part.get("is_error")
            or part.get("status") == "error"
            or lookup(part, ("response", "error"))
        ),
    }
