import functools

from langfuse import Langfuse, get_client, observe
from langfuse.openai import openai

from senders import Job, Sender, chat


class Agent(Sender):
    def __init__(self, _: str) -> None:
        # Its spans go to the application's provider. Its own exporter gets none.
        Langfuse(should_export_span=lambda _: False)

    def run(self, job: Job) -> None:
        create = functools.partial(openai.OpenAI().chat.completions.create, model="gpt-4.1")
        tools = [observe(as_type="tool")(tool) for tool in job.offered()]
        observe(name="support")(lambda _: chat(job, create, tools))(job.prompt)

    def flush(self) -> None:
        get_client().flush()
