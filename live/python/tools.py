"""The tools that every stack offers, and the HTTP clients beneath them."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import httpx2
import pybreaker
import urllib3
from anthropic import AsyncAnthropic

from scene import Scene, Tool, retrying

T = TypeVar("T")
HEDGE_AFTER = 0.3


async def hedged(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Start the work again while it is slow, take the first answer and cancel the other."""
    first = asyncio.create_task(work())
    await asyncio.sleep(HEDGE_AFTER)
    both = [first, asyncio.create_task(work())]
    done, pending = await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
    for loser in pending:
        loser.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    return done.pop().result()


class Urllib3Transport(httpx2.AsyncBaseTransport):
    """Sends httpx's requests through urllib3, whose Retry then sits beneath the caller's."""

    def __init__(self, scene: Scene) -> None:
        retry = urllib3.Retry(
            total=scene.urllib3_tries - 1,
            status_forcelist=[503],
            allowed_methods=None,
            backoff_factor=0.01,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        self.pool = urllib3.PoolManager(retries=retry, timeout=scene.tool_timeout)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        answer = await asyncio.to_thread(
            self.pool.request,
            request.method,
            str(request.url),
            body=await request.aread() or None,
            headers=dict(request.headers),
        )
        return httpx2.Response(answer.status, headers=dict(answer.headers), content=answer.data)


class Toolbox:
    def __init__(self, scene: Scene, ask: Callable[[list[Tool]], Awaitable[str]]) -> None:
        self.scene = scene
        self.ask = ask
        self.breaker = pybreaker.CircuitBreaker(fail_max=2 if scene.breaker else 1000)

    def offered(self) -> list[Tool]:
        return [getattr(self, name) for name in self.scene.tools]

    async def get_order(self, order_id: str) -> str:
        """Look an order up."""
        return await self._request("GET", f"/orders/{order_id}")

    async def get_archived_order(self, order_id: str) -> str:
        """Look an order up in the archive."""
        return await self._request("GET", f"/archive/{order_id}")

    async def list_invoices(self, since: str) -> str:
        """List the invoices since a date."""
        page = json.loads(await self._request("GET", f"/invoices?since={since}"))
        return json.dumps({**page, "returned": len(page["items"])})

    async def send_email(self, order_id: str) -> str:
        """Tell the customer about an order."""
        return await self._request("POST", "/emails", {"order": order_id})

    async def get_report(self, order_id: str) -> str:
        """Gather all that is known of an order."""
        paths = [f"/orders/{order_id}", f"/archive/{order_id}", f"/emails?order={order_id}"]
        return json.dumps([json.loads(await self._request("GET", path)) for path in paths])

    async def summarise(self, order_id: str) -> str:
        """Have a model sum an order up."""
        return await self.ask([])

    async def research(self, order_id: str) -> str:
        """Hand an order to another agent."""
        return await self.ask([self.get_order])

    async def _request(self, method: str, path: str, body: object = None) -> str:
        async def once() -> str:
            with self.breaker.calling():
                if self.scene.tool_client == "hedged":
                    return await hedged(lambda: self._send(method, path, body))
                return await self._send(method, path, body)

        answer: str = await retrying(self.scene.tool_tries)(once)
        return answer

    async def _send(self, method: str, path: str, body: object) -> str:
        scene = self.scene
        key = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
        transport = Urllib3Transport(scene) if scene.tool_client in ("urllib3", "sdk") else None
        # The servers speak plain HTTP, and loading the CA bundle for each client is slow.
        async with httpx2.AsyncClient(
            transport=transport, timeout=scene.tool_timeout, verify=False
        ) as client:
            if scene.tool_client == "sdk":
                # Stands for any vendor's generated SDK: they share this retry loop.
                sdk = AsyncAnthropic(
                    base_url=scene.tools_url, http_client=client, open_telemetry=False
                )
                return json.dumps(await sdk.get(path, cast_to=object))
            answer = await client.request(method, scene.tools_url + path, json=body, headers=key)
        if answer.is_error:
            reason = answer.json()["error"]["message"]
            raise RuntimeError(f"The shop answered status {answer.status_code}: {reason}")
        return answer.text
