"""Sorts a shop's support tickets into queues. It works, and it wastes money."""

import json

from openai import OpenAI
from tenacity import RetryError, retry, stop_after_attempt, wait_exponential

import provider

client = OpenAI(base_url=provider.start(), api_key="none")


@retry(stop=stop_after_attempt(3), wait=wait_exponential(0.5))
def choose_queue(ticket: str) -> str:
    answer = client.chat.completions.create(
        model="gpt-4.1",
        messages=[{"role": "user", "content": f"Name the queue, as JSON: {ticket}"}],
    )
    return str(json.loads(answer.choices[0].message.content or "")["queue"])


for ticket in ["Where is my parcel?", "I was charged twice.", "The lid is broken."]:
    try:
        print(ticket, "->", choose_queue(ticket))
    except RetryError:
        print(ticket, "-> left for a person")
