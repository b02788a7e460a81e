"""The innermost invocation that two tries share is the code that retried."""

import asyncio
import contextlib
import gc
import itertools
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import backoff
import openai
import pytest
import tenacity

from answers import ASK, busy
from chats import ask, opening
from conftest import Seen
from servers import Server, Span


def retriers(spans: list[Span]) -> list[str]:
    def retrier(before: Span, after: Span) -> str:
        calls = {frame["call"] for frame in before["retrylens.frames"]}
        shared = [frame for frame in after["retrylens.frames"] if frame["call"] in calls][-1]
        return shared.get("library") or shared["function"]

    return list(itertools.starmap(retrier, itertools.pairwise(spans)))


def test_three_layers_are_told_apart(provider: Server, seen: Seen) -> None:
    client = openai.OpenAI(max_retries=1)

    @tenacity.retry(stop=tenacity.stop_after_attempt(2))
    def answer() -> None:
        client.chat.completions.create(**ASK)

    def own_loop() -> None:
        for _ in range(2):
            with contextlib.suppress(tenacity.RetryError):
                answer()

    provider.script = [busy()] * 8
    own_loop()
    inner = ["openai", "tenacity", "openai"]
    assert retriers(seen.requests()) == [*inner, "own_loop", *inner]
    frame = next(f for f in seen.requests()[0]["retrylens.frames"] if f.get("function") == "answer")
    first = answer.__wrapped__.__code__.co_firstlineno
    assert (frame["file"], frame["def"], frame["line"]) == ("test_frames.py", first, first + 2)


@pytest.mark.parametrize("eager", [False, True])
def test_a_stack_is_followed_through_tasks_and_threads(
    provider: Server, seen: Seen, eager: bool
) -> None:
    async def in_task() -> None:
        await asyncio.to_thread(ask, opening())

    @backoff.on_exception(backoff.constant, Exception, max_tries=2, interval=0)
    async def answer() -> None:
        if eager and sys.version_info >= (3, 12):
            asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
        await asyncio.create_task(in_task())

    def own_loop() -> None:
        for _ in range(2):
            with ThreadPoolExecutor() as pool:
                pool.submit(asyncio.run, answer()).exception()

    provider.script = [busy()] * 4
    own_loop()
    assert retriers(seen.requests()) == ["backoff", "own_loop", "backoff"]
    assert seen.traces() == [4]


@pytest.mark.usefixtures("provider", "seen")
def test_no_variable_of_the_program_is_kept_alive() -> None:
    def work() -> Any:
        variable = {"big"}
        ask(opening())
        return weakref.ref(variable)

    gc.disable()
    try:
        assert work()() is None
    finally:
        gc.enable()


@pytest.mark.usefixtures("provider")
def test_a_debugger_is_left_alone(seen: Seen) -> None:
    lines = []

    def trace(frame: Any, event: str, _: Any) -> Any:
        lines.append(event)
        return trace if frame.f_code is work.__code__ else None

    def work() -> None:
        ask(opening())
        ask(opening())

    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(None)
    assert lines.count("line") == 2
    assert "call" not in seen.requests()[0]["retrylens.frames"][-1]
    assert seen.traces() == [2]
