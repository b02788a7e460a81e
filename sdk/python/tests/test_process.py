"""The program starts, runs and ends as it would without the hooks."""

import re
import signal
import sys
import threading
from pathlib import Path

import pytest

from answers import completion, streamed
from conftest import BOOT, Launch
from servers import Collector, Received, Reply, Server, wait_until

ASK = "import model; model.ask()"


def outcome(launch: Launch, *words: str, **options: object) -> tuple[str, str, int]:
    process = launch(*words, **options)
    return (*process.communicate("typed", timeout=120), process.returncode)


@pytest.mark.parametrize(
    "client", ["httpx2", "urllib3", pytest.param("aiohttp", marks=pytest.mark.heavy)]
)
def test_output_traceback_exit_code_and_requests_are_the_same(
    launch: Launch, provider: Server, relay: Collector, client: str
) -> None:
    results = []
    for hooks in (False, True):
        provider.script = [completion(), streamed("cut")]
        out, err, code = outcome(launch, "crash.py", client, hooks=hooks)
        if sys.version_info < (3, 11):  # It has no way to raise again without a frame.
            err = re.sub(r'  File "[^"]*/retrylens/_.*\n.*\n', "", err)
        results.append((out, err, code))
    assert results[0] == results[1]
    assert "Traceback" in results[0][1]
    assert provider.ledger[:2] == provider.ledger[2:]
    assert len(relay.spans("request")) == 2


def test_start_up_loads_no_module_but_its_own(launch: Launch) -> None:
    listing = "import sys; print(*sys.modules)"
    bare, hooked = (
        set(outcome(launch, "-c", listing, hooks=on)[0].split()) for on in (False, True)
    )
    added = {name for name in hooked - bare if not name.startswith("retrylens")}
    assert added <= {"sitecustomize", "__future__", "atexit"}


@pytest.mark.parametrize("source", ["mine = 1; print('ran')", "raise KeyError(7)", "import absent"])
def test_the_programs_own_sitecustomize_runs_or_fails_as_before(
    launch: Launch, tmp_path: Path, source: str
) -> None:
    (tmp_path / "sitecustomize.py").write_text(source)
    check = "import sys; print(getattr(sys.modules.get('sitecustomize'), 'mine', 0), sys.path)"
    bare, hooked = (outcome(launch, "-c", check, path=tmp_path, hooks=on) for on in (False, True))
    assert hooked == bare


def test_children_forks_and_exec_each_report_once(launch: Launch, relay: Collector) -> None:
    assert outcome(launch, "children.py") == ("", "", 0)
    sent = [s for s in relay.everything() if s.name == "POST" and "retrylens.open" not in s]
    assert len({(span.id, span.resource["service.instance.id"]) for span in sent}) == 7
    assert len({span.id for span in sent}) == 7
    assert len({span.resource["service.instance.id"] for span in sent}) == 6
    (block,) = [run for run in relay.spans("run") if run.name == "pool"]
    assert [span.parent for span in relay.spans("request")].count(block.id) == 1


def test_what_came_before_a_kill_has_been_sent(
    launch: Launch, provider: Server, relay: Collector
) -> None:
    provider.script = [completion(), Reply(ending="silent")]
    process = launch("-c", "import model; model.ask(1); model.ask(2)")
    wait_until(lambda: any("retrylens.open" in span for span in relay.everything()))
    process.kill()
    assert process.wait() == -signal.SIGKILL
    assert len(relay.spans("request")) == 1


def test_a_signal_that_the_program_waits_for_reaches_it(launch: Launch) -> None:
    waits = (
        "import os, signal, time; time.sleep(0.1); signal.pthread_sigmask(signal.SIG_BLOCK, [15]);"
        "os.kill(os.getpid(), 15); time.sleep(0.05); print(int(signal.sigwait([15])))"
    )
    assert outcome(launch, "-c", f"{ASK}; {waits}") == ("15\n", "", 0)


def test_a_time_limit_that_strikes_within_a_hook_is_not_lost(launch: Launch) -> None:
    _, err, code = outcome(launch, "time_limit.py")
    assert (err.splitlines()[-1], code) == ("TimeoutError", 1)


def test_a_pool_can_still_be_handed_os_exit(launch: Launch) -> None:
    program = "import os, pickle; pickle.loads(pickle.dumps(os._exit))(4)"
    assert outcome(launch, "-c", program) == ("", "", 4)


@pytest.mark.parametrize("address", ["http://127.0.0.1:1", "http://[", "https://127.0.0.1:1"])
def test_a_server_that_is_down_or_misspelt_goes_unnoticed(launch: Launch, address: str) -> None:
    assert outcome(launch, "-c", ASK, RETRYLENS_RELAY=address) == ("", "", 0)


def test_a_server_that_never_answers_delays_only_the_exit(launch: Launch, relay: Collector) -> None:
    relay.answer = lambda _: Reply(ending="silent")
    process = launch("-c", f"{ASK}; input(); model.ask(2); print('on')")
    wait_until(lambda: relay.ledger)
    assert process.communicate("\n", timeout=60) == ("on\n", "")


def test_memory_is_bounded_and_the_loss_is_reported(launch: Launch, relay: Collector) -> None:
    take, is_back = relay.answer, threading.Event()

    def answer(received: Received) -> Reply:
        return take(received) if is_back.is_set() else Reply(status=503)

    def dropped() -> int:
        return max(
            (span.resource.get("retrylens.dropped", 0) for span in relay.everything()), default=0
        )

    relay.answer = answer
    process = launch("flood.py")
    assert process.stdout.readline() == "asked\n"
    is_back.set()
    wait_until(lambda: sum(map(len, relay.taken)) > 7 << 20)
    process.communicate("\n", timeout=60)
    assert 100 < len(relay.spans("request")) <= 128
    assert dropped() >= 192 - len(relay.spans("request"))


def install(folder: Path, name: str, source: str) -> Path:
    (folder / name).mkdir(parents=True)
    (folder / name / "__init__.py").write_text(source)
    return folder


def test_an_unknown_version_is_left_alone_and_the_run_is_blind(
    launch: Launch, relay: Collector, tmp_path: Path
) -> None:
    source = (
        "__version__ = '9.0'\n"
        "class SyncByteStream: pass\n"
        "class AsyncByteStream: pass\n"
        "class Client: pass\n"
        "class HTTPTransport:\n"
        "    def handle_request(self): return 'sent'\n"
        "send = HTTPTransport.handle_request\n"
    )
    folder = install(tmp_path / "site-packages", "httpx", source)
    program = f"import httpx; print(httpx.send is httpx.HTTPTransport.handle_request); {ASK}"
    assert outcome(launch, "-c", program, path=folder) == ("True\n", "", 0)
    assert relay.spans("request")[0].resource["retrylens.blind"] == "httpx 9.0"


def test_a_hook_that_fails_at_work_changes_no_result(
    launch: Launch, relay: Collector, tmp_path: Path
) -> None:
    source = "class BaseTool:\n    def run(self): return 7\n    async def arun(self): pass\n"
    folder = install(tmp_path / "site-packages", "langchain_core", "__version__ = '9.0'")
    (install(folder / "langchain_core", "tools", "") / "tools/base.py").write_text(source)
    program = "from langchain_core.tools.base import BaseTool; print(BaseTool().run())"
    assert outcome(launch, "-c", program, path=folder) == ("7\n", "", 0)
    notice = next(relay.everything())
    assert (notice.name, notice.resource["retrylens.blind"]) == (
        "retrylens.notice",
        "langchain_core 9.0",
    )


def test_a_package_of_the_users_may_be_called_agents(
    launch: Launch, relay: Collector, tmp_path: Path
) -> None:
    assert outcome(launch, "-c", "import agents", path=install(tmp_path, "agents", "")) == (
        "",
        "",
        0,
    )
    assert relay.taken == []


def test_the_package_needs_one_import(launch: Launch, relay: Collector) -> None:
    program = "import model, retrylens\nwith retrylens.run('job'): model.ask()\nretrylens.flush()"
    package = {"hooks": False, "path": BOOT.parent}
    assert outcome(launch, "-c", program, **package) == ("", "", 0)
    assert relay.taken == []
    settings = {
        "RETRYLENS_SERVER": relay.url,
        "RETRYLENS_INGEST_TOKEN": "t0",
        "OTEL_RESOURCE_ATTRIBUTES": "service.version=1%2B2",
    }
    assert outcome(launch, "-c", program, **package, **settings) == ("", "", 0)
    (request,) = relay.spans("request")
    assert (relay.ledger[0].path, relay.ledger[0].headers["Authorization"]) == (
        "/v1/traces",
        "Bearer t0",
    )
    assert (request.resource["service.name"], request.resource["service.version"]) == (
        "programs",
        "1+2",
    )


def test_a_library_beside_the_users_code_is_no_code_of_theirs(
    launch: Launch, relay: Collector, tmp_path: Path
) -> None:
    install(tmp_path, "vendored", "import model\ndef ask(): model.ask()")
    (tmp_path / "vendored-1.dist-info").mkdir()
    (tmp_path / "vendored-1.dist-info/RECORD").write_text("vendored/__init__.py,,\n")
    outcome(launch, "-c", "import vendored; vendored.ask()", path=tmp_path)
    frames = relay.spans("request")[0]["retrylens.frames"]
    assert [f.get("library") or f["file"] for f in frames] == [
        "<string>",
        "vendored",
        "model.py",
        "urllib3",
    ]


@pytest.mark.parametrize(
    ("words", "is_there", "kept"),
    [("app.js", True, True), ("--allow-fs-read=. app.js", True, False), ("app.js", False, False)],
)
def test_a_child_loses_the_node_hooks_that_it_could_not_read(
    launch: Launch, tmp_path: Path, words: str, is_there: bool, kept: bool
) -> None:
    register = tmp_path / "retrylens-hooks-0.js"
    if is_there:
        register.touch()
    options = f'--require "{register}" --no-warnings'
    program = f"import subprocess; subprocess.run('echo $NODE_OPTIONS # node {words}', shell=True)"
    printed = f"{options if kept else '--no-warnings'}\n"
    assert outcome(launch, "-c", program, NODE_OPTIONS=options) == (printed, "", 0)
