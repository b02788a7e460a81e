"""Prints what a program can see of its process, and dies of a stream that breaks off."""

import asyncio
import os
import signal
import sys
import threading

import aiohttp
import httpx2

from model import ask

URL = os.environ["PROVIDER"] + "/v1/chat/completions"


async def stream(client: str) -> None:
    if client == "aiohttp":
        async with aiohttp.ClientSession() as session, session.post(URL, json={}) as response:
            await response.read()
    async with httpx2.AsyncClient(verify=False) as other:
        await other.post(URL, json={})


ask()
print(sys.path, threading.enumerate()[1:], signal.getsignal(signal.SIGTERM))
print(type(httpx2.__loader__), type(httpx2.__spec__.loader), sys.stdin.read())
if sys.argv[1] == "urllib3":
    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()
    sys.exit(3)
asyncio.run(stream(sys.argv[1]))
