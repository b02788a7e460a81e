"""The relay is asked before a model request, and its refusal is an answer like any other."""

import json
from pathlib import Path

import pytest

from clients import CLIENTS
from conftest import TESTS, Launch
from servers import Collector, Received, Reply, Server, Span, wait_until

REFUSAL = {"status": 400, "headers": {"content-type": "application/json"}, "body": '{"no":"“é”"}'}
NO = Reply(json.dumps({"attributes": {"blocked": "b1"}, "refusal": REFUSAL}).encode())


def decide(relay: Collector, reply: Reply) -> list[Received]:
    questions, take = [], relay.answer

    def answer(received: Received) -> Reply:
        if not received.path.endswith("/v1/ask"):
            return take(received)
        questions.append(received)
        return reply

    relay.answer = answer
    return questions


def test_every_client_gets_the_refusal_and_no_tool_does(
    launch: Launch, provider: Server, relay: Collector
) -> None:
    questions, provider.answer = decide(relay, NO), lambda _: Reply(b"shipped")
    process = launch("limited.py", path=TESTS, RETRYLENS_ALL_CLEAR="absent")
    told = "".join(f"{name} {REFUSAL['body']}\n{name} shipped\n" for name in CLIENTS)
    assert process.communicate(timeout=120) == (told, "")
    assert [request.path for request in provider.ledger] == ["/orders"] * len(CLIENTS)
    seen = [(span.error, span.get("blocked")) for span in relay.spans("request")]
    assert seen == [("400", "b1"), (None, None)] * len(CLIENTS)
    (batch,) = json.loads(questions[0].body)["resourceSpans"]
    run, request = (Span(span, batch["resource"]) for span in batch["scopeSpans"][0]["spans"])
    assert (run["retrylens.task.id"], request["retrylens.hook"]) == ("T-1", "request")


@pytest.mark.parametrize("reply", [Reply(), Reply(b"broken", 500), Reply(ending="reset")])
def test_any_other_answer_lets_the_request_pass(
    launch: Launch, provider: Server, relay: Collector, reply: Reply
) -> None:
    questions = decide(relay, reply)
    process = launch("-c", "import model; model.ask()", RETRYLENS_ALL_CLEAR="absent")
    assert process.communicate(timeout=120) == ("", "")
    assert (len(questions), len(provider.ledger)) == (1, 1)
    assert "retrylens.unsent" not in relay.spans("request")[0]


def test_nothing_is_asked_while_all_is_clear(
    launch: Launch, provider: Server, relay: Collector, tmp_path: Path
) -> None:
    questions, clear = decide(relay, NO), tmp_path / "clear"
    clear.touch()
    program = f"import model, os; model.ask(); os.remove({str(clear)!r}); model.ask()"
    launch("-c", program, RETRYLENS_ALL_CLEAR=str(clear)).communicate(timeout=120)
    assert (len(questions), len(provider.ledger)) == (1, 1)


@pytest.mark.heavy
def test_a_task_that_waits_for_its_decision_can_be_cancelled(
    launch: Launch, provider: Server, relay: Collector
) -> None:
    questions = decide(relay, Reply(ending="silent"))
    process = launch("limited.py", "give-up", path=TESTS, RETRYLENS_ALL_CLEAR="absent")
    wait_until(lambda: questions)
    assert process.communicate("\n", timeout=120) == ("", "")
    assert provider.ledger == []
    assert [span["retrylens.unsent"] for span in relay.spans("request")] == [True]
