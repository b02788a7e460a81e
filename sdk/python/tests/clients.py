"""Every HTTP client behind one signature. `most` is how many chunks to read before closing."""

import asyncio
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import aiohttp
import httpx
import httpx2
import requests
import urllib3

JSON = {"Content-Type": "application/json"}


def _httpx(module: Any, url: str, body: bytes, patience: float, most: int | None) -> bytes:
    with (
        module.Client(verify=False, timeout=patience) as client,
        client.stream("POST", url, content=body, headers=JSON) as response,
    ):
        return b"".join(itertools.islice(response.iter_bytes(), most))


async def _some(chunks: Any, most: int | None) -> bytes:
    read = []
    async for chunk in chunks:
        read.append(chunk)
        if len(read) == most:
            break
    return b"".join(read)


async def _async_httpx(
    module: Any, url: str, body: bytes, patience: float, most: int | None
) -> bytes:
    async with (
        module.AsyncClient(verify=False, timeout=patience) as client,
        client.stream("POST", url, content=body, headers=JSON) as response,
    ):
        return await _some(response.aiter_bytes(), most)


async def _aiohttp(url: str, body: bytes, patience: float, most: int | None) -> bytes:
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_read=patience)) as session,
        session.post(url, data=body, headers=JSON) as response,
    ):
        return await _some(response.content.iter_any(), most)


def _requests(url: str, body: bytes, patience: float, most: int | None) -> bytes:
    with requests.post(url, body, headers=JSON, timeout=patience, stream=True) as response:
        return b"".join(itertools.islice(response.iter_content(4096), most))


def _urllib3(url: str, body: bytes, patience: float, most: int | None) -> bytes:
    with urllib3.PoolManager(retries=False, timeout=patience) as pool:
        response = pool.request("POST", url, body=body, headers=JSON, preload_content=not most)
        if not most:
            return response.data
        with response:
            return response.read(20)


def _blocking(send: Callable[..., Any]) -> Callable[..., bytes]:
    return lambda *args: asyncio.run(send(*args))


CLIENTS: dict[str, Callable[[str, bytes, float, int | None], bytes]] = {
    "httpx": partial(_httpx, httpx),
    "httpx-async": _blocking(partial(_async_httpx, httpx)),
    "httpx2": partial(_httpx, httpx2),
    "httpx2-async": _blocking(partial(_async_httpx, httpx2)),
    "aiohttp": _blocking(_aiohttp),
    "requests": _requests,
    "urllib3": _urllib3,
}
