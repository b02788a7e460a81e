"""The fingerprints of a prompt."""

from typing import Any

from retrylens._model.completion import fingerprints
from retrylens._model.prompt import Prompt


def said(role: str, content: Any) -> dict[str, Any]:
    return {"role": role, "content": content}


def prompt(*messages: Any, **more: Any) -> Prompt:
    return Prompt({"messages": list(messages), **more})


SYSTEM, USER = said("system", "It is 10:31."), said("user", "Where is A-1?")
ASKS, TOLD = said("assistant", None), said("tool", "shipped") | {"tool_call_id": "t1"}


def test_a_prompt_names_the_one_that_it_extends() -> None:
    first, second = prompt(SYSTEM, USER), prompt(SYSTEM, USER, ASKS, TOLD)
    third = prompt(SYSTEM, USER, ASKS, TOLD, ASKS, ASKS, TOLD)
    assert [first.earlier, second.earlier, third.earlier] == ["", first.hash, second.hash]
    assert first.opening == second.opening == third.opening
    assert [first.resumes, second.resumes] == [False, True]
    assert third.results == [{"id": "t1", "name": "", "result": "shipped", "is_error": False}]


def test_only_the_messages_count() -> None:
    assert prompt(USER, model="a", temperature=1).hash == prompt(USER, model="b").hash
    assert prompt(USER).hash != prompt(said("user", "Where is A-2?")).hash
    assert prompt(USER, system="a").hash != prompt(USER, system="b").hash


def test_the_time_in_the_system_text_changes_no_opening() -> None:
    later = prompt(said("system", "It is 10:32."), USER)
    assert later.opening == prompt(SYSTEM, USER).opening
    assert later.hash != prompt(SYSTEM, USER).hash
    assert later.opening != prompt(said("system", "Be brief."), USER).opening


def test_a_cache_mark_that_moves_changes_nothing() -> None:
    marked = [{"type": "text", "text": USER["content"], "cache_control": {"type": "ephemeral"}}]
    assert prompt(USER, ASKS, TOLD).earlier == prompt(said("user", marked)).hash
    text = {"text": "Hello."}
    assert (
        prompt(said("user", [text, {"cachePoint": {}}])).hash == prompt(said("user", [text])).hash
    )


def test_a_complaint_is_found_after_the_last_answer() -> None:
    complaint = said("user", "1 Validation Error for Order")
    assert prompt(USER, ASKS, SYSTEM, complaint).complaint == "validation error"
    assert prompt(complaint, ASKS, USER).complaint == ""


def test_each_providers_tool_results_are_read() -> None:
    parts = [
        {"type": "tool_result", "tool_use_id": "a", "content": [{"text": "no"}], "is_error": True},
        {"toolResult": {"toolUseId": "b", "content": [{"json": {"n": 1}}], "status": "success"}},
        {"functionResponse": {"name": "f", "response": {"error": "no"}}},
    ]
    assert [tuple(result.values()) for result in prompt(ASKS, said("user", parts)).results] == [
        ("a", "", "no", True),
        ("b", "", {"n": 1}, False),
        ("", "f", {"error": "no"}, True),
    ]


def test_answers_of_one_shape_have_one_fingerprint_of_it() -> None:
    answers = ('{"score": 1}', '{"score": 2.5}', '{"score": "high"}', "Fine.")
    prints = [fingerprints({"content": [{"text": text}]}) for text in answers]
    shapes = [found.get("retrylens.completion.shape") for found in prints]
    assert shapes[0] == shapes[1] != shapes[2] and shapes[3] is None
    assert len({found["retrylens.completion.hash"] for found in prints}) == 4
