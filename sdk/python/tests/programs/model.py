"""A model request, with the client that starts fastest."""

import json
import os

import urllib3

pool = urllib3.PoolManager(retries=False)


def ask(topic: object = "", model: str = "gpt-4.1") -> None:
    body = {"model": model, "messages": [{"role": "user", "content": str(topic)}]}
    pool.request("POST", os.environ["PROVIDER"] + "/v1/chat/completions", body=json.dumps(body))
