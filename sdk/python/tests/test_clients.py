"""Each client reports each way that a request can go."""

import asyncio
import gc
import gzip
import json
import socket
import zlib
from collections.abc import Callable
from typing import Any

import aiohttp
import httpx
import httpx2
import pytest
import requests
import urllib3

import retrylens
from answers import (
    ANSWER,
    ASK,
    CHAT,
    KEY,
    USAGE,
    busy,
    chunk,
    completion,
    document,
    events,
    streamed,
)
from clients import CLIENTS
from conftest import Seen
from servers import Reply, Server

Send = Callable[..., bytes]
BODY = json.dumps(ASK).encode()


@pytest.fixture(params=CLIENTS)
def send(request: pytest.FixtureRequest, provider: Server) -> Send:
    def send(*script: Reply, url: str = "", patience: float = 30, most: int | None = None) -> bytes:
        provider.script += script
        return CLIENTS[request.param](url or provider.url + CHAT, BODY, patience, most)

    return send


def test_an_answer_passes_unchanged_and_its_usage_is_kept(
    send: Send, provider: Server, seen: Seen
) -> None:
    reply = completion()
    assert send(reply) == reply.body
    assert provider.ledger[0].body == BODY
    request = seen.request()
    assert (request.error, request["http.response.status_code"]) == (None, 200)
    assert (request["url.full"], request["gen_ai.request.model"]) == (
        provider.url + CHAT,
        "gpt-4.1",
    )
    assert request["retrylens.answer"] == {
        "id": json.loads(reply.body)["id"],
        "model": "gpt-4.1-2025-04-14",
        "usage": USAGE,
        "choices.0.finish_reason": "stop",
    }


def test_a_stream_passes_unchanged_wherever_it_is_split(send: Send, seen: Seen) -> None:
    reply = streamed()
    whole = b"".join(reply.body).replace(b"\n", b"\r\n")
    reply.body = [whole[at : at + 7] for at in range(0, len(whole), 7)]
    assert send(reply) == whole
    assert (seen.request().error, seen.request()["retrylens.answer"]["usage"]) == (None, USAGE)


@pytest.mark.parametrize(
    ("encoding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_a_compressed_answer_is_read(send: Send, seen: Seen, encoding: str, pack: Any) -> None:
    plain, stream = completion().body, streamed()
    packed, header = pack(b"".join(stream.body)), {"Content-Encoding": encoding}
    assert send(Reply(pack(plain), headers=header)) == plain
    send(Reply([packed[:30], packed[30:]], headers=stream.headers | header))
    assert [request["retrylens.answer"]["usage"] for request in seen.requests()] == [USAGE] * 2


@pytest.mark.parametrize(("encoding", "library"), [("br", "brotli"), ("zstd", "zstandard")])
def test_an_optional_compression_is_read(
    provider: Server, seen: Seen, encoding: str, library: str
) -> None:
    pack, stream = pytest.importorskip(library).compress, streamed()
    parts = [
        b"".join(map(pack, stream.body)) if encoding == "zstd" else pack(b"".join(stream.body))
    ]
    provider.script = [Reply(parts, headers=stream.headers | {"Content-Encoding": encoding})]
    assert ANSWER in httpx.post(provider.url + CHAT, json=ASK, verify=False).text
    assert seen.request()["retrylens.answer"]["usage"] == USAGE


def test_a_refusal_has_the_providers_words_and_no_credential(
    send: Send, provider: Server, seen: Seen
) -> None:
    error = {"error": {"code": "invalid_api_key", "message": f"Bad key {KEY}", "param": ANSWER}}
    send(
        document(error, 401, **{"Retry-After": "2"}), url=f"{provider.url}{CHAT}?key={KEY}&alt=sse"
    )
    request = seen.request()
    assert (request.error, request.message) == ("401", "invalid_api_key: Bad key [masked]")
    assert request["url.full"].endswith("?key=[masked]&alt=sse")
    assert request["http.response.header.retry-after"] == "2"


def test_an_error_after_a_200_is_a_failure(send: Send, seen: Seen) -> None:
    send(events(chunk({"content": ANSWER}), {"error": {"type": "overloaded", "message": "Later."}}))
    assert (seen.request().error, seen.request().message) == (
        "provider_error",
        "overloaded: Later.",
    )


@pytest.mark.parametrize(
    "reply", [Reply(ending="silent"), streamed("stall"), Reply(ending="stall")]
)
def test_a_timeout_is_reported(send: Send, seen: Seen, reply: Reply) -> None:
    with pytest.raises(Exception):  # noqa: B017 (each client has its own)
        send(reply, patience=0.05)
    assert "timeout" in seen.request().error.lower()


@pytest.mark.parametrize("reply", [Reply(ending="reset"), streamed("cut"), Reply(ending="cut")])
def test_a_broken_connection_is_reported(send: Send, seen: Seen, reply: Reply) -> None:
    try:
        send(reply)
    except Exception:
        pass
    else:
        assert urllib3.__version__ < "2"  # It overlooks a short body.
    assert seen.request().error not in (None, "cancelled")


def test_a_refused_connection_is_an_attempt(send: Send, seen: Seen) -> None:
    with socket.socket() as unused, pytest.raises(Exception):  # noqa: B017
        unused.bind(("127.0.0.1", 0))
        send(url=f"http://127.0.0.1:{unused.getsockname()[1]}{CHAT}")
    assert "Connect" in seen.request().error
    assert "http.response.status_code" not in seen.request()


def test_a_stream_that_is_closed_early_is_cancelled(send: Send, seen: Seen) -> None:
    send(streamed("stall"), most=1)
    assert seen.request().error == "cancelled"


def test_other_requests_are_reported_only_within_a_run(
    send: Send, provider: Server, seen: Seen
) -> None:
    send(url=provider.url + "/orders")
    with retrylens.run("job"):
        send(url=provider.url + "/emails")
        send(url=provider.url + "/v1/traces")
    assert seen.request()["url.full"].endswith("/emails")
    assert "gen_ai.operation.name" not in seen.request()


def test_a_stream_that_is_never_closed_ends_when_it_is_collected(
    provider: Server, seen: Seen
) -> None:
    provider.script = [streamed("stall")]
    with httpx2.Client(verify=False) as client:
        request = client.build_request("POST", provider.url + CHAT, json=ASK)
        next(iter(client.send(request, stream=True).stream))
        gc.collect()
        assert seen.request().error == "cancelled"
        assert seen.request()["retrylens.answer"]["id"] == "chatcmpl-s"


def test_a_cancelled_task_is_reported(provider: Server, seen: Seen) -> None:
    async def ask() -> None:
        async with httpx2.AsyncClient(verify=False) as client:
            await asyncio.wait_for(client.post(provider.url + CHAT, json=ASK), 0.2)

    provider.script = [Reply(ending="silent")]
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(ask())
    assert seen.request().error == "cancelled"


def test_each_try_of_urllib3s_retry_is_a_request(provider: Server, seen: Seen) -> None:
    provider.script = [busy(), Reply(ending="reset")]
    retry = urllib3.Retry(3, status_forcelist=[503], allowed_methods=None)
    with requests.Session() as session:
        session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retry))
        assert session.post(provider.url + CHAT, json=ASK).ok
    assert [request.error for request in seen.requests()] == ["503", "RemoteDisconnected", None]
    assert len({request["retrylens.request.hash"] for request in seen.requests()}) == 1


def test_each_try_of_a_retrying_transport_is_a_request(provider: Server, seen: Seen) -> None:
    class Retrying(httpx.HTTPTransport):
        def handle_request(self, request: httpx.Request) -> httpx.Response:
            while (response := super().handle_request(request)).is_error:
                response.close()
            return response

    provider.script = [busy(), busy()]
    with httpx.Client(transport=Retrying(verify=False)) as client:
        assert client.post(provider.url + CHAT, json=ASK).elapsed
    assert [request.error for request in seen.requests()] == ["503", "503", None]


def test_a_client_on_top_of_another_counts_once(provider: Server, seen: Seen) -> None:
    class ThroughAiohttp(httpx2.AsyncBaseTransport):
        async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
            async with (
                aiohttp.ClientSession(auto_decompress=False) as session,
                session.post(str(request.url), data=request.content) as got,
            ):
                return httpx2.Response(
                    got.status, headers=got.raw_headers, content=await got.read()
                )

    async def ask() -> None:
        async with httpx2.AsyncClient(transport=ThroughAiohttp()) as client:
            await client.post(provider.url + CHAT, json=ASK)

    provider.script = [
        Reply(gzip.compress(completion().body), headers={"Content-Encoding": "gzip"})
    ]
    asyncio.run(ask())
    assert seen.request()["retrylens.answer"]["usage"] == USAGE


def test_a_mock_transport_is_reported(seen: Seen) -> None:
    mock = httpx.MockTransport(lambda _: httpx.Response(200, content=completion().body))
    httpx.Client(transport=mock).post("http://model.invalid" + CHAT, json=ASK)
    assert seen.request()["retrylens.answer"]["usage"] == USAGE


def test_an_upload_that_can_be_read_only_once_is_left_alone(provider: Server, seen: Seen) -> None:
    length = {"Content-Length": str(len(BODY))}
    httpx.post(provider.url + CHAT, content=iter([BODY]), headers=length, verify=False)
    assert provider.ledger[0].body == BODY
    assert "retrylens.request.hash" not in seen.request()
    assert seen.request()["retrylens.answer"]["usage"] == USAGE


def test_a_mailers_messages_are_no_models(provider: Server, seen: Seen) -> None:
    with retrylens.run("job"):
        requests.post(provider.url + "/v3/messages", json={"to": "a@example.com"})
    assert "gen_ai.operation.name" not in seen.request()
