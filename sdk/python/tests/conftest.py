"""Most tests run with the hooks on in this process. `launch` starts a program under them."""

import importlib
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

import answers
from servers import Collector, Server, Span

TESTS = Path(__file__).parent
BOOT = TESTS.parent / "boot"
QUIET = {
    "OPENAI_API_KEY": answers.KEY,
    "OPENAI_AGENTS_DISABLE_TRACING": "true",
    "LANGSMITH_TRACING": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "AKIAEXAMPLE",
    "AWS_SECRET_ACCESS_KEY": answers.KEY,
    "AWS_DEFAULT_REGION": "us-east-1",
    "NO_PROXY": "*",
}

_collector = Collector()
os.environ.update(QUIET, RETRYLENS_SERVER=_collector.url, RETRYLENS_ROOT=str(TESTS))
_retrylens = importlib.import_module("retrylens")


class Seen:
    """What the hooks of this process have reported during a test."""

    def spans(self, hook: str) -> list[Span]:
        _retrylens.flush()
        return _collector.spans(hook)

    def requests(self) -> list[Span]:
        return self.spans("request")

    def request(self) -> Span:
        (only,) = self.requests()
        return only

    def traces(self) -> list[int]:
        """The number of requests in each trace."""
        traces = [request.trace for request in self.requests()]
        return [traces.count(trace) for trace in dict.fromkeys(traces)]


@pytest.fixture
def seen() -> Iterator[Seen]:
    _retrylens.flush()
    _collector.taken.clear()
    yield Seen()
    _retrylens.flush()
    sent = b"".join(_collector.taken).decode()
    assert "retrylens.blind" not in sent
    assert not [word for word in ("Marzipan", answers.ANSWER, "Zebracorn") if word in sent]


@pytest.fixture
def provider(monkeypatch: pytest.MonkeyPatch) -> Iterator[Server]:
    server = Server(answers.agent)
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE"):  # LlamaIndex reads the second.
        monkeypatch.setenv(name, server.url + "/v1")
    yield server
    server.stop()


@pytest.fixture
def relay() -> Iterator[Collector]:
    collector = Collector()
    yield collector
    collector.stop()


Launch = Callable[..., subprocess.Popen[str]]


@pytest.fixture
def launch(provider: Server, relay: Collector) -> Iterator[Launch]:
    """Starts Python in tests/programs, as `retrylens run` would unless `hooks` is false."""
    started: list[subprocess.Popen[str]] = []

    def start(
        *words: str, hooks: bool = True, path: Any = "", **more: str
    ) -> subprocess.Popen[str]:
        settings = {"RETRYLENS_RELAY": relay.url + "/secret"} if hooks else {}
        folders = filter(None, [str(BOOT) if hooks else "", str(path)])
        process = subprocess.Popen(
            [sys.executable, *words],
            cwd=TESTS / "programs",
            env={**QUIET, **settings, "PYTHONPATH": os.pathsep.join(folders)}
            | {"PROVIDER": provider.url, **more},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        return process

    yield start
    for process in started:
        with process:
            process.kill()
