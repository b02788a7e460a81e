"""Beside the user's own spans."""

import asyncio

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

import retrylens
from chats import ask, converse, opening
from conftest import Seen

pytestmark = pytest.mark.usefixtures("provider")
tracer = TracerProvider().get_tracer("agent")


def ids(span: trace.Span) -> tuple[str, str]:
    context = span.get_span_context()
    return f"{context.trace_id:032x}", f"{context.span_id:016x}"


def test_requests_go_under_the_current_span(seen: Seen) -> None:
    with tracer.start_as_current_span("ticket") as root:
        converse()
    assert [(request.trace, request.parent) for request in seen.requests()] == [ids(root)] * 3
    assert seen.spans("run") == []
    assert isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def test_a_span_that_is_not_current_counts_until_it_ends(seen: Seen) -> None:
    root = tracer.start_span("chain")
    ask(opening("a"))
    root.end()
    ask(opening("b"))
    assert [request.parent == ids(root)[1] for request in seen.requests()] == [True, False]


def test_a_block_stays_in_the_trace_around_it_or_in_it(seen: Seen) -> None:
    with tracer.start_as_current_span("request") as around, retrylens.run("a"):
        converse()
    with retrylens.run("b"), tracer.start_as_current_span("agent") as inside:
        converse()
    assert [run.trace for run in seen.spans("run")] == [ids(around)[0], ids(inside)[0]]
    assert seen.traces() == [3, 3]


def test_a_request_that_follows_its_span_out_of_a_block_keeps_the_task(seen: Seen) -> None:
    with retrylens.run("support", task="T-7"):
        for topic in "ab":
            with tracer.start_as_current_span("chat", kind=trace.SpanKind.CLIENT) as call:
                ask(opening(topic))
    last = seen.requests()[1]
    assert ((last.trace, last.parent), last["retrylens.task.id"]) == (ids(call), "T-7")


def test_a_span_that_a_callback_leaves_open_is_its_callers_alone(seen: Seen) -> None:
    async def job(topic: str) -> trace.Span:
        span = await asyncio.create_task(asyncio.to_thread(tracer.start_span, "chain"))
        await asyncio.sleep(0.01)
        await asyncio.to_thread(ask, opening(topic))
        return span

    async def both() -> list[trace.Span]:
        return await asyncio.gather(*map(job, "ab"))

    spans = asyncio.run(both())
    assert {(request.trace, request.parent) for request in seen.requests()} == set(map(ids, spans))
    for span in spans:
        span.end()
