"""Under the real servers and workers that agents run in."""

import re
import urllib.request
from pathlib import Path

import pytest

from conftest import BOOT, Launch
from servers import Collector, Received, Reply, Server, wait_until

pytestmark = pytest.mark.heavy


@pytest.mark.parametrize("options", ["--preload", "--threads=4", "--worker-class=gevent"])
def test_gunicorn(launch: Launch, relay: Collector, tmp_path: Path, options: str) -> None:
    words = ("-m", "gunicorn", "--bind=127.0.0.1:0", "--workers=2", "--max-requests=3", options)
    server = launch(*words, "site_app:app", HOME=str(tmp_path))
    try:
        url = next(filter(None, (re.search(r"http://\S+", line) for line in server.stderr)))[0]
        for _ in range(8):
            with urllib.request.urlopen(url, timeout=60) as response:
                assert response.read() == b"done"
    finally:
        server.terminate()
    log = server.communicate(timeout=60)[1]
    assert (server.returncode, re.findall("Traceback|Warning", log)) == (0, [])
    requests = relay.spans("request")
    assert len({request.trace for request in requests}) == len(requests) == 8
    assert server.pid not in {request.resource["process.pid"] for request in requests}


def test_celery_with_prefork(
    launch: Launch, provider: Server, relay: Collector, tmp_path: Path
) -> None:
    queue = {"QUEUE": str(tmp_path), "C_FORCE_ROOT": "1"}
    assert launch("jobs.py", **queue).wait(120) == 0
    words = ("--concurrency=2", "--max-tasks-per-child=2", "--without-mingle", "--without-gossip")
    worker = launch("-m", "celery", "-A", "jobs", "worker", *words, **queue)
    try:
        wait_until(lambda: len(provider.ledger) == 6, 120)
    finally:
        worker.terminate()
    worker.communicate(timeout=60)
    runs = relay.spans("run")
    assert (
        sorted((run["retrylens.delivery"], run.error or "") for run in runs)
        == [(1, "KeyError")] * 3 + [(2, "")] * 3
    )
    assert len({run["retrylens.task.id"] for run in runs}) == 3
    assert {request.parent for request in relay.spans("request")} == {run.id for run in runs}


def test_lambda_sends_before_it_is_frozen(launch: Launch, relay: Collector) -> None:
    sent_by_each_poll = []

    def runtime(received: Received) -> Reply:
        if received.method == "POST":
            return Reply(status=202)
        sent_by_each_poll.append(len(relay.spans("request")))
        headers = {
            "Lambda-Runtime-Aws-Request-Id": "1",
            "Lambda-Runtime-Deadline-Ms": "9000000000000",
        }
        return Reply(headers=headers, ending="whole" if len(sent_by_each_poll) < 3 else "silent")

    host = Server(runtime)
    settings = {
        "AWS_LAMBDA_RUNTIME_API": host.url.removeprefix("http://"),
        "RETRYLENS_SERVER": relay.url,
    }
    launch("-m", "awslambdaric", "handler.handle", hooks=False, path=BOOT.parent, **settings)
    wait_until(lambda: len(sent_by_each_poll) == 3)
    host.stop()
    assert sent_by_each_poll == [0, 1, 2]
    assert len({request.trace for request in relay.spans("request")}) == 2
