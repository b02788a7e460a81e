"""Prints the median time of each kind of request, and its mean CPU time with the exports."""

import itertools
import json
import statistics
import time
from typing import Any

import openai

WARM_UP, COUNT = 10, 80
KINDS = {
    "a request of 2 KB": (1, False),
    "a request of 100 KB": (51, False),
    "a stream of 100 chunks": (1, True),
}

client = openai.OpenAI()
tickets = itertools.count()


def ask(turns: int, stream: bool, count: int) -> float:
    roles = ("user", "assistant")
    earlier: list[Any] = [{"role": roles[at % 2], "content": "word " * 400} for at in range(turns)]
    times = []
    for _ in range(count):
        start = time.perf_counter()
        messages = [{"role": "system", "content": f"Ticket {next(tickets)}."}, *earlier]
        answer = client.chat.completions.create(model="gpt-4.1", messages=messages, stream=stream)
        for _chunk in answer if stream else ():
            pass
        times.append(time.perf_counter() - start)
    time.sleep(0.3)
    return statistics.median(times)


ask(1, False, WARM_UP)
ask(1, True, WARM_UP)
figures = {}
for kind, (turns, stream) in KINDS.items():
    before = time.process_time()
    wall = ask(turns, stream, COUNT)
    figures[kind] = {"wall": 1000 * wall, "cpu": 1000 * (time.process_time() - before) / COUNT}
print(json.dumps(figures))
