"""Which requests make one run, where no framework says."""

import asyncio
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx2
import pytest

import retrylens
from answers import busy, completion
from chats import TOOLS, ask, converse, converse_async, fetch, opening, reply
from conftest import Seen
from servers import Received, Reply, Server

pytestmark = pytest.mark.usefixtures("provider")


def test_a_conversation_holds_its_turns_and_its_tools_requests(seen: Seen) -> None:
    converse()
    fetch()
    (run,) = seen.spans("run")
    requests = seen.requests()
    assert (run["retrylens.run.source"], run.error) == ("conversation", None)
    assert [(request.trace, request.parent) for request in requests] == [(run.trace, run.id)] * 3
    assert (run.start, run.end) == (requests[0].start, requests[-1].end)


def test_equal_conversations_in_a_row_stay_apart(seen: Seen) -> None:
    for _ in range(3):
        converse()
    assert seen.traces() == [3, 3, 3]


@pytest.mark.parametrize("same_ids", [False, True])
def test_equal_conversations_on_threads_stay_apart(
    provider: Server, seen: Seen, same_ids: bool
) -> None:
    together = threading.Barrier(8, timeout=60)

    def tool() -> None:
        together.wait()
        fetch()

    if same_ids:
        provider.script = [completion(("get_order", {}))] * 8
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: converse(tool=tool), range(8)))
    assert seen.traces() == [3] * 8


@pytest.mark.parametrize("loop", ["asyncio", "uvloop"])
def test_equal_conversations_in_tasks_stay_apart(seen: Seen, loop: str) -> None:
    async def main() -> None:
        arrived, all_arrived = [], asyncio.Event()

        async def together() -> None:
            arrived.append(True)
            if len(arrived) == 8:
                all_arrived.set()
            await all_arrived.wait()

        await asyncio.gather(*(converse_async(together) for _ in range(8)))

    pytest.importorskip(loop).run(main())
    assert seen.traces() == [3] * 8


def test_a_conversation_goes_on_in_another_thread_with_a_trimmed_history(seen: Seen) -> None:
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda topic: ask(opening(topic), tools=TOOLS), "ab")
        list(pool.map(lambda message: ask(reply(message)), [first, second]))
    assert seen.traces() == [2, 2]


def test_an_agent_that_is_started_over_stays_in_its_run(provider: Server, seen: Seen) -> None:
    provider.script = [completion(("get_order", {})), Reply(), busy()]
    for _ in range(2):
        with contextlib.suppress(httpx2.HTTPError):
            converse()
    assert seen.traces() == [6]
    assert seen.spans("run")[0].error is None


def test_a_conversation_has_failed_if_its_last_request_has(provider: Server, seen: Seen) -> None:
    provider.script = [busy()]
    with pytest.raises(httpx2.HTTPError):
        converse()
    assert seen.spans("run")[0].error == "503"


def test_an_agent_inside_a_tool_stays_in_the_run(seen: Seen) -> None:
    converse(tool=lambda: converse(" And the parcel?"))
    fetch()
    assert seen.traces() == [5]


def test_a_request_in_the_background_takes_no_conversation_over(seen: Seen) -> None:
    may_start = threading.Event()

    def name_the_chat() -> None:
        may_start.wait()
        ask(opening(" Find a title."))

    def tool() -> None:
        may_start.set()
        background.join()
        fetch()

    background = threading.Thread(target=name_the_chat)
    background.start()
    converse(tool=tool)
    assert seen.traces() == [3, 1]


def test_structured_output_through_a_tool_waits_for_no_reply(seen: Seen) -> None:
    for topic in "ab":
        ask(opening(topic), tools=TOOLS, tool_choice=TOOLS[0])
        fetch()
    assert seen.traces() == [1, 1]


def test_two_users_of_a_server_who_ask_the_same_stay_apart(seen: Seen) -> None:
    def serve(_: Received) -> Reply:
        ask(opening())
        return Reply()

    site = Server(serve)
    with httpx2.Client(verify=False) as browser:  # One connection, so one thread.
        browser.get(site.url)
        browser.get(site.url)
    site.stop()
    assert seen.traces() == [1, 1]


def test_a_block_is_one_run_across_threads_and_tasks(seen: Seen) -> None:
    with retrylens.run("support", task="T-7", labels={"tenant": "acme"}):
        thread = threading.Thread(target=converse, args=("a",))
        thread.start()
        thread.join()
        with ThreadPoolExecutor() as pool:
            pool.submit(fetch).result()
        asyncio.run(asyncio.to_thread(converse, "b"))
    fetch()
    (run,) = seen.spans("run")
    assert (run.name, run["retrylens.task.id"], run["retrylens.label.tenant"]) == (
        "support",
        "T-7",
        "acme",
    )
    assert [(request.trace, request.parent) for request in seen.requests()] == [
        (run.trace, run.id)
    ] * 7


def test_blocks_that_share_a_pool_stay_apart(seen: Seen) -> None:
    async def job(name: str, pool: Any) -> None:
        with retrylens.run(name):
            for _ in range(2):
                await asyncio.get_running_loop().run_in_executor(pool, fetch)

    async def main() -> None:
        with ThreadPoolExecutor(1) as pool:
            await asyncio.gather(job("a", pool), job("b", pool))

    asyncio.run(main())
    assert seen.traces() == [2, 2]


def test_a_block_passes_its_exception_on_and_reports_it(seen: Seen) -> None:
    with retrylens.run("idle"):
        pass
    with pytest.raises(KeyError), retrylens.run("support"):
        fetch()
        raise KeyError("order")
    assert [(run.name, run.error) for run in seen.spans("run")] == [("support", "KeyError")]
