"""`workload.py CASE COUNT` asks through the OpenAI SDK, and prints the CPU seconds it took."""

import sys
import time
from typing import Any

import openai

WARM_UP = 20


def main(case: str, count: int) -> None:
    client = openai.OpenAI()
    turns = 51 if case == "long" else 1
    roles = ("user", "assistant")
    earlier: list[Any] = [{"role": roles[at % 2], "content": "word " * 400} for at in range(turns)]

    def ask(number: int) -> None:
        messages = [{"role": "system", "content": f"Ticket {number}."}, *earlier]
        answer = client.chat.completions.create(
            model="m", messages=messages, stream=case == "stream"
        )
        for _ in answer if case == "stream" else ():
            pass

    for number in range(WARM_UP):
        ask(-number)
    # This clock counts every thread, and so the exporter's work too.
    start = time.process_time()
    for number in range(count):
        ask(number)
    time.sleep(0.6)
    print(time.process_time() - start)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
