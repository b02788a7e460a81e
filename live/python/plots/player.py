"""Runs a job with a framework, as an application would."""

import asyncio
import contextlib
import importlib

from opentelemetry import trace

import export  # noqa: F401
from plots.plot import Ask, Framework, Job
from plots.shop import Shop


def load(module: str, mode: str) -> Framework:
    if mode == "snippet":
        importlib.import_module("http_spans")
    framework: Framework = importlib.import_module(f"plots.{module}").Agent()
    return framework


async def answer(shop: Shop, ask: Ask) -> None:
    for _ in range(ask.tries - 1):
        with contextlib.suppress(Exception):
            await shop.framework.answer(ask, shop.offered(ask))
            return
    with contextlib.suppress(Exception) if ask.optional else contextlib.nullcontext():
        await shop.framework.answer(ask, shop.offered(ask))


async def work(shop: Shop, job: Job) -> None:
    with contextlib.ExitStack() as spans:
        if job.root:
            named = {"retrylens.task.id": job.task, "user.id": job.user}
            attributes = {key: value for key, value in named.items() if value}
            tracer = trace.get_tracer("agent")
            spans.enter_context(tracer.start_as_current_span("support", attributes=attributes))
        for step in job.steps:
            await asyncio.gather(*(answer(shop, ask) for ask in step))
