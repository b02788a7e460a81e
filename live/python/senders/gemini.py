"""Google's SDK, with a model that thinks, under the instrumentation that the variant names."""

from google.genai import Client

from senders import Job, Sender, instrument, upstream


class Agent(Sender):
    def __init__(self, variant: str) -> None:
        instrument(variant)

    def run(self, job: Job) -> None:
        with Client(http_options={"base_url": upstream("gemini")}) as client:
            if job.task == "interaction":
                client.interactions.create(model="gemini-2.5-pro", input=job.prompt)
                return
            ask = client.models.generate_content
            if job.stream:
                ask = client.models.generate_content_stream
            config = {"system_instruction": job.instructions}
            list(ask(model="gemini-2.5-pro", contents=job.prompt, config=config))
