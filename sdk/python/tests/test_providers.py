"""The providers' own SDKs, and what is kept of each kind of answer."""

import base64
import gc
import json
import re
from pathlib import Path
from typing import Any

import anthropic
import boto3
import httpx2
import openai
import pytest
from botocore.config import Config
from botocore.exceptions import EventStreamError

from answers import ANSWER, ASK, CHAT, QUESTION, USAGE, busy, chunk, document, events, frame
from conftest import Seen
from retrylens._model import answer, api, prompt
from servers import Reply, Server

INTERNAL = Path(__file__).parents[3] / "internal"
CALL = {"id": "t1", "name": "get_order", "arguments": '{"order":"A-1"}'}
CLAUDE: list[Any] = [
    {
        "type": "message_start",
        "message": {"id": "msg_1", "model": "claude", "content": [], "usage": {"input_tokens": 9}},
    },
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}},
    {
        "type": "content_block_start",
        "index": 1,
        "content_block": {"type": "tool_use", "id": "t1", "name": "get_order", "input": {}},
    },
    *(
        {
            "type": "content_block_delta",
            "index": 1,
            "delta": {"type": "input_json_delta", "partial_json": part},
        }
        for part in ('{"order":', '"A-1"}')
    ),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 40}},
    {"type": "message_stop"},
]
KEPT_OF_CLAUDE = {
    "message.id": "msg_1",
    "message.model": "claude",
    "message.usage": {"input_tokens": 9},
    "delta.stop_reason": "tool_use",
    "usage": {"output_tokens": 40},
    "type": "message_stop",
}
BEDROCK_USAGE = {"inputTokens": 9, "outputTokens": 4, "totalTokens": 13}
CONVERSE = {
    "modelId": "amazon.nova-pro-v1:0",
    "messages": [{"role": "user", "content": [{"text": QUESTION}]}],
}


def test_the_lists_equal_those_of_the_audit() -> None:
    assert list(answer.KEPT_PATHS) == (INTERNAL / "audit/wire/kept_paths.txt").read_text().split()
    complaints = (INTERNAL / "evidence/digest.go").read_text().split("var Complaints")[1]
    assert list(prompt.COMPLAINTS) == re.findall('"(.+?)"', complaints.partition("}")[0])
    suffixes = re.findall(
        r'suffix: "(.+?)"(, commonPath)?', (INTERNAL / "audit/wire/api.go").read_text()
    )
    assert len(suffixes) > 15
    for suffix, common in suffixes:
        assert api.detect("POST", "/model/m" + suffix).common_path == bool(common), suffix


def test_openais_retries_carry_their_count(provider: Server, seen: Seen) -> None:
    provider.script = [busy(), busy()]
    openai.OpenAI().chat.completions.create(**ASK)
    counts = [request["http.request.header.x-stainless-retry-count"] for request in seen.requests()]
    assert (counts, seen.traces()) == (["0", "1", "2"], [3])


def test_openais_streamed_tool_calls_are_put_together(provider: Server, seen: Seen) -> None:
    opening = {"index": 0, "id": "t1", "function": {"name": "get_order", "arguments": ""}}
    parts = [{"index": 0, "function": {"arguments": part}} for part in ('{"order":', '"A-1"}')]
    deltas = [chunk({"tool_calls": [call]}) for call in (opening, *parts)]
    provider.script = [events(*deltas, chunk({}, "tool_calls") | {"usage": USAGE}, "[DONE]")]
    assert len(list(openai.OpenAI().chat.completions.create(**ASK, stream=True))) == 4
    request = seen.request()
    assert (request.error, request["retrylens.tool_calls"]) == (None, [CALL])
    assert request["retrylens.answer"]["usage"] == USAGE


def test_a_response_is_followed_by_its_id(provider: Server, seen: Seen) -> None:
    item = {
        "type": "function_call",
        "call_id": "t1",
        "name": "get_order",
        "arguments": CALL["arguments"],
    }
    done = {"id": "resp_1", "status": "completed", "output": [item], "usage": {"input_tokens": 9}}
    provider.script = [events({"type": "response.completed", "response": done})]
    client = openai.OpenAI()
    list(client.responses.create(model="gpt-4.1", input=QUESTION, stream=True))
    output: Any = [{"type": "function_call_output", "call_id": "t1", "output": "shipped"}]
    client.responses.create(model="gpt-4.1", input=output, previous_response_id="resp_1")
    first, second = seen.requests()
    assert first["retrylens.tool_calls"] == [CALL]
    assert first["retrylens.answer"]["response.output.#.type"] == ["function_call"]
    assert second["retrylens.tool_results"][0]["result"] == "shipped"
    assert seen.traces() == [2]


def test_a_stored_response_is_fetched_within_its_run(provider: Server, seen: Seen) -> None:
    provider.script = [document({"id": "resp_2", "status": s}) for s in ("queued", "completed")]
    client = openai.OpenAI()
    client.responses.retrieve(client.responses.create(model="m", input="a", background=True).id)
    client.chat.completions.create(**ASK)
    assert seen.traces() == [2, 1]


def test_embeddings_of_any_size_keep_their_usage(provider: Server, seen: Seen) -> None:
    data = [{"object": "embedding", "index": at, "embedding": [0.5] * 9000} for at in range(4)]
    provider.script = [document({"data": data, "model": "small", "usage": {"total_tokens": 8}})]
    assert len(openai.OpenAI().embeddings.create(model="small", input=[QUESTION]).data) == 4
    assert seen.request()["gen_ai.operation.name"] == "embeddings"
    assert seen.request()["retrylens.answer"] == {"model": "small", "usage": {"total_tokens": 8}}


def test_anthropics_stream(provider: Server, seen: Seen) -> None:
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    provider.script = [events(*CLAUDE), events(CLAUDE[0], overloaded)]
    client = anthropic.Anthropic(base_url=provider.url, api_key="k", max_retries=0)
    list(client.messages.create(**ASK, max_tokens=9, stream=True))
    with pytest.raises(anthropic.APIStatusError):
        list(client.messages.create(**ASK, max_tokens=9, stream=True))
    whole, broken = seen.requests()
    assert (whole["retrylens.answer"], whole["retrylens.tool_calls"]) == (KEPT_OF_CLAUDE, [CALL])
    assert (broken.error, broken.message) == ("provider_error", "overloaded_error: Overloaded")
    assert broken["retrylens.answer"]["message.usage"] == {"input_tokens": 9}


def test_geminis_stream_without_events(provider: Server, seen: Seen) -> None:
    call = {"functionCall": {"name": "get_order", "args": {"order": "A-1"}}}
    last = {"candidates": [{"content": {"parts": [call]}, "finishReason": "STOP"}]}
    provider.script = [
        document([{"responseId": "r"}, last | {"usageMetadata": {"totalTokenCount": 3}}])
    ]
    url = provider.url + "/v1beta/models/gemini-2.5-flash:streamGenerateContent"
    httpx2.post(
        url, json={"contents": [{"role": "user", "parts": [{"text": QUESTION}]}]}, verify=False
    )
    assert seen.request()["retrylens.answer"]["usageMetadata"] == {"totalTokenCount": 3}
    assert seen.request()["retrylens.tool_calls"] == [
        CALL | {"id": "", "arguments": {"order": "A-1"}}
    ]


@pytest.fixture
def bedrock(provider: Server) -> Any:
    config = Config(retries={"mode": "standard", "total_max_attempts": 2})
    return boto3.client("bedrock-runtime", endpoint_url=provider.url, config=config)


def frames(*parts: bytes) -> Reply:
    whole = b"".join(parts)
    chunks = [whole[at : at + 50] for at in range(0, len(whole), 50)]
    return Reply(chunks, headers={"Content-Type": "application/vnd.amazon.eventstream"})


def test_botocores_retry_and_bedrocks_answer(bedrock: Any, provider: Server, seen: Seen) -> None:
    use = {"toolUse": {"toolUseId": "t1", "name": "get_order", "input": {"order": "A-1"}}}
    said = {
        "output": {"message": {"content": [use]}},
        "stopReason": "tool_use",
        "usage": BEDROCK_USAGE,
    }
    throttled = document(
        {"message": "Slow down."}, 429, **{"x-amzn-ErrorType": "ThrottlingException"}
    )
    provider.script = [throttled, document(said)]
    assert bedrock.converse(**CONVERSE)["usage"] == BEDROCK_USAGE
    first, second = seen.requests()
    assert (first.error, first.message) == ("429", "Slow down.")
    assert "attempt=2" in second["http.request.header.amz-sdk-request"]
    assert second["retrylens.answer"] == {"stopReason": "tool_use", "usage": BEDROCK_USAGE}
    assert second["retrylens.tool_calls"][0]["arguments"] == {"order": "A-1"}


def test_bedrocks_frames(bedrock: Any, provider: Server, seen: Seen) -> None:
    start = {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": "t1", "name": "get_order"}}}
    delta = {"contentBlockIndex": 0, "delta": {"toolUse": {"input": CALL["arguments"]}}}
    provider.script = [
        frames(
            frame("event", "contentBlockStart", start),
            frame("event", "contentBlockDelta", delta),
            frame("event", "messageStop", {"stopReason": "tool_use"}),
            frame("event", "metadata", {"usage": BEDROCK_USAGE}),
        ),
        frames(frame("exception", "throttlingException", {"message": "Slow down."})),
    ]
    assert len(list(bedrock.converse_stream(**CONVERSE)["stream"])) == 4
    stream = bedrock.converse_stream(**CONVERSE)["stream"]
    with pytest.raises(EventStreamError):
        list(stream)
    del stream
    gc.collect()
    whole, broken = seen.requests()
    assert (whole["retrylens.answer"]["usage"], whole["retrylens.tool_calls"]) == (
        BEDROCK_USAGE,
        [CALL],
    )
    assert (broken.error, broken.message) == ("provider_error", "throttlingException: Slow down.")


def test_bedrock_passes_a_models_own_answer_on(bedrock: Any, provider: Server, seen: Seen) -> None:
    packed = [{"bytes": base64.b64encode(json.dumps(event).encode()).decode()} for event in CLAUDE]
    provider.script = [
        frames(*(frame("event", "chunk", part) for part in packed)),
        document({"generation": ANSWER}, **{"X-Amzn-Bedrock-Input-Token-Count": "9"}),
    ]
    request = {"modelId": "anthropic.claude", "body": json.dumps(ASK)}
    list(bedrock.invoke_model_with_response_stream(**request)["body"])
    assert ANSWER in bedrock.invoke_model(**request)["body"].read().decode()
    assert [request["retrylens.answer"] for request in seen.requests()] == [
        KEPT_OF_CLAUDE,
        {"x-amzn-bedrock-input-token-count": "9"},
    ]


ODD: list[Any] = [None, 7, "", [], [[]], [None], {}, {"type": []}, [{"role": [], "content": 1}]]


@pytest.mark.parametrize("odd", ODD)
def test_json_of_an_odd_shape_blinds_no_hook(provider: Server, seen: Seen, odd: Any) -> None:
    keys = (
        "choices",
        "candidates",
        "index",
        "contentBlockIndex",
        "output",
        "content",
        "error",
        "type",
        "id",
    )
    chat = chunk(
        {"tool_calls": [{"index": odd, "id": odd, "function": {"name": "f", "arguments": odd}}]}
    )
    block = {"index": odd, "content_block": {"type": "tool_use", "id": odd}}
    stream = [json.dumps(event) for event in (chat, chat, block, *({key: odd} for key in keys))]
    provider.script = [document(odd), events(*stream), document(odd, 500)]
    reply = {"role": "tool", "content": odd, "tool_call_id": odd}
    with httpx2.Client(verify=False) as client:
        for body in (
            odd,
            {"messages": odd, "system": odd},
            {"messages": [odd, reply], "model": odd},
        ):
            client.post(provider.url + CHAT, json=body)
    assert len(seen.requests()) == 3
