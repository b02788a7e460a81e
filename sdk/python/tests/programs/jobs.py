"""A Celery job that fails once. Run as a script, it sends three."""

import os
from typing import Any

from celery import Celery

from model import ask

app = Celery("jobs", broker="filesystem://")
folders = ("data_folder_in", "data_folder_out", "control_folder")
app.conf.broker_transport_options = dict.fromkeys(folders, os.environ["QUEUE"]) | {
    "polling_interval": 0.05
}


@app.task(name="answer", bind=True, autoretry_for=(KeyError,), default_retry_delay=0)
def answer(task: Any, ticket: int) -> None:
    ask(ticket)
    if not task.request.retries:
        raise KeyError(ticket)


if __name__ == "__main__":
    for ticket in range(3):
        answer.delay(ticket)
