"""Tells a model's request by its path. The host says nothing: gateways stand anywhere."""

from __future__ import annotations

import re
from typing import NamedTuple


class API(NamedTuple):
    operation: str
    # Other services use the path too, so the body must name a model.
    common_path: bool = False


_CHAT, _COMMON, _EMBEDDINGS = API("chat"), API("chat", True), API("embeddings")

# The first suffix that fits decides.
_SUFFIXES = {
    "/chat/completions": _CHAT,
    "/completions": _COMMON,
    "/embeddings": API("embeddings", True),
    "/responses": _COMMON,
    "/responses/compact": _COMMON,
    "/decisions": _COMMON,
    "/images/generations": _CHAT,
    "/messages": _COMMON,
    ":rawPredict": _CHAT,
    ":streamRawPredict": _CHAT,
    ":generateContent": _CHAT,
    ":streamGenerateContent": _CHAT,
    "/v1beta/interactions": _CHAT,
    "/interactions": _COMMON,
    ":embedContent": _EMBEDDINGS,
    ":batchEmbedContents": _EMBEDDINGS,
}
_BEDROCK = ("/converse", "/converse-stream", "/invoke", "/invoke-with-response-stream")
_STORED_ANSWER = re.compile(r"(/responses/resp_|/v1beta/interactions/)[^/:]+$")


def detect(method: str, path: str) -> API | None:
    path = path.removesuffix("/")
    if method == "GET" and _STORED_ANSWER.search(path):
        return _CHAT
    if method != "POST" or path.endswith("/count-tokens:rawPredict"):
        return None
    for suffix, api in _SUFFIXES.items():
        if path.endswith(suffix):
            return api
    return _CHAT if "/model/" in path and path.endswith(_BEDROCK) else None
