"""Asks once through every client, calls a tool, and prints the answers."""

import asyncio
import json
import os
import sys

import httpx2

import retrylens
from answers import ASK
from clients import CLIENTS

MODEL, TOOL = (os.environ["PROVIDER"] + path for path in ("/v1/chat/completions", "/orders"))


async def give_up() -> None:
    async with httpx2.AsyncClient(verify=False) as client:
        asking = asyncio.create_task(client.post(MODEL, json=ASK))
        await asyncio.to_thread(input)  # This goes on while the relay decides.
        asking.cancel()
        await asyncio.wait([asking])


with retrylens.run("job", task="T-1"):
    if sys.argv[1:]:
        asyncio.run(give_up())
    for name, send in () if sys.argv[1:] else CLIENTS.items():
        for url in (MODEL, TOOL):
            print(name, send(url, json.dumps(ASK).encode(), 60, None).decode())
