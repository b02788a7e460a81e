"""Keeps a request's credentials out of what is said of it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import SplitResult, unquote

MASKED = "[masked]"

# Those of model APIs. Any other may be a credential, whatever its name.
_HARMLESS = ("alt", "api-version", "beta")
_CREDENTIAL = re.compile("auth|key|token|secret|cookie|passw|signature|credential|session")
# Shorter values are ordinary words and numbers too.
_PART = re.compile(r'[^\s,;="]{8,}')


def _masked(parameter: str) -> str:
    name, has_value, _ = parameter.partition("=")
    if not has_value:
        return MASKED
    return parameter if name in _HARMLESS else f"{name}={MASKED}"


def bare_url(url: SplitResult) -> str:
    address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
    return f"{address}?{'&'.join(map(_masked, url.query.split('&')))}" if url.query else address


def masked(text: str, url: SplitResult, headers: Mapping[str, str]) -> str:
    sent = [value for name, value in headers.items() if _CREDENTIAL.search(name)]
    sent.append(url.password or "")
    for name, _, value in (parameter.partition("=") for parameter in url.query.split("&")):
        if name not in _HARMLESS:
            sent += [value, unquote(value)]
    for part in _PART.findall(" ".join(sent)):
        text = text.replace(part, MASKED)
    return text
