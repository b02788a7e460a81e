"""A Celery application on the file transport. Run as a module, it is the worker."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from celery import Celery
from opentelemetry.instrumentation.celery import CeleryInstrumentor

import export
from plots import player
from plots.plot import Framework, Job
from plots.shop import Shop

FOLDER = Path("celery").absolute()
FOLDER.mkdir(exist_ok=True)

app = Celery("shop", broker="filesystem://", backend=f"file://{FOLDER}")
app.conf.update(
    broker_transport_options={
        "data_folder_in": str(FOLDER),
        "data_folder_out": str(FOLDER),
        "control_folder": str(FOLDER / "control"),
        "polling_interval": 0.1,
    },
    task_acks_late=True,
    task_reject_on_worker_lost=True,
    worker_lost_wait=0.5,
    worker_enable_remote_control=False,
)
# Only the worker has one.
framework: Framework


def instrument(mode: str) -> None:
    # With links each delivery is a trace of its own. Without, all hang under the sender's span.
    CeleryInstrumentor().instrument(use_span_links=mode == "snippet")


def handle(task: Any, tools_url: str, text: str) -> None:
    job = Job.model_validate_json(text)
    asyncio.run(player.work(Shop(tools_url, framework), job))
    delivered = FOLDER / f"delivered-{task.request.id}"
    if job.queue == "finishes" or delivered.exists():
        return
    delivered.touch()
    if job.queue == "dies":
        export.provider.force_flush()
        os._exit(1)
    raise ConnectionError("The ticket could not be closed.")


handler = app.task(
    handle, name="handle_ticket", bind=True, autoretry_for=[ConnectionError], default_retry_delay=0
)


def work_off(tools_url: str, jobs: list[Job], module: str, mode: str) -> None:
    # The jobs are queued first, since a worker can take a file that is only half written.
    results = [handler.delay(tools_url, job.model_dump_json()) for job in jobs]
    command = [sys.executable, "-m", __name__, module, mode]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=sys.stderr) as worker:
        try:
            for result in results:
                result.get(timeout=300, interval=0.1)
        finally:
            worker.terminate()


if __name__ == "__main__":
    from celery.signals import worker_process_shutdown

    framework = player.load(sys.argv[1], sys.argv[2])
    instrument(sys.argv[2])
    worker_process_shutdown.connect(lambda **_: export.provider.force_flush(), weak=False)
    app.worker_main(["worker", "--concurrency=1", "--without-gossip", "--without-mingle"])
