"""LiteLLM as a library. The variant says which of its kinds of span it makes."""

import functools
import os
import time

import litellm
from litellm.caching.caching import Cache

from senders import Job, Sender, chat

SETTINGS = {
    "default": {},
    "own-span": {"USE_OTEL_LITELLM_REQUEST_SPAN": "true"},
}


class Agent(Sender):
    def __init__(self, variant: str) -> None:
        os.environ |= SETTINGS[variant]
        litellm.callbacks = ["otel"]
        litellm.cache = Cache()

    def run(self, job: Job) -> None:
        create = functools.partial(litellm.completion, model="gpt-4.1", caching=job.times > 1)
        chat(job, create, job.offered())
        # It writes its spans from another thread, after the answer.
        time.sleep(2)
