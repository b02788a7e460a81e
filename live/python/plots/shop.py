"""The tools of every plot."""

import asyncio
import json
from typing import Any

import httpx2

from plots.plot import Ask, Framework
from scene import Tool


class Shop:
    def __init__(self, url: str, framework: Framework) -> None:
        self.url = url
        self.framework = framework
        self.rows_done = 0

    def offered(self, ask: Ask) -> list[Tool]:
        return [getattr(self, name) for name in ask.tools]

    async def get_order(self, order_id: str) -> str:
        """Look an order up."""
        return json.dumps(await self._request("GET", f"/orders/{order_id}"))

    async def search_docs(self, topic: str) -> str:
        """Search the help pages."""
        return json.dumps((await self._request("GET", f"/docs?topic={topic}"))["items"])

    async def list_invoices(self, cursor: str) -> str:
        """List a page of invoices."""
        return json.dumps(await self._request("GET", f"/invoices?cursor={cursor}"))

    async def list_notes(self, order_id: str) -> str:
        """List the notes on an order."""
        return json.dumps((await self._request("GET", f"/notes?order={order_id}"))["items"])

    async def add_note(self, order_id: str, text: str) -> str:
        """Add a note to an order."""
        return json.dumps(await self._request("POST", "/notes", {"order": order_id, "text": text}))

    async def issue_refund(self, order_id: str) -> str:
        """Pay an order back."""
        return json.dumps(await self._request("POST", "/refunds", {"order": order_id}))

    async def check_export(self, export_id: str) -> str:
        """Say whether an export is ready."""
        ready = (await self._send("GET", f"/exports/{export_id}")).is_success
        return json.dumps({"state": "ready" if ready else "pending"})

    async def get_progress(self, export_id: str) -> str:
        """Say how far an export has come."""
        self.rows_done += 5
        return json.dumps({"state": "running", "rows_done": self.rows_done})

    async def wait_for_export(self, export_id: str) -> str:
        """Wait until an export is ready."""
        for _ in range(20):
            if (answer := await self._send("GET", f"/exports/{export_id}")).is_success:
                return answer.text
            await asyncio.sleep(0.05)
        raise TimeoutError("The export is not ready.")

    async def research(self, order_id: str) -> str:
        """Hand an order to another agent."""
        ask = Ask(instructions="Find the facts.", prompt=f"Look into {order_id}.")
        return await self.framework.answer(ask, [self.get_order])

    async def _request(self, method: str, path: str, body: object = None) -> Any:
        return (await self._send(method, path, body)).raise_for_status().json()

    async def _send(self, method: str, path: str, body: object = None) -> httpx2.Response:
        # The servers speak plain HTTP, and loading the CA bundle for each client is slow.
        async with httpx2.AsyncClient(verify=False) as client:
            return await client.request(method, self.url + path, json=body)
