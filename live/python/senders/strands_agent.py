"""Strands on Bedrock, in the old or the latest conventions."""

import os

import strands
from strands.models import BedrockModel

from senders import BEDROCK_MODEL, Job, Sender, instrument, upstream


class Agent(Sender):
    def __init__(self, variant: str) -> None:
        if variant == "latest":
            os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
            instrument("opentelemetry.instrumentation.botocore")

    def run(self, job: Job) -> None:
        model = BedrockModel(
            model_id=BEDROCK_MODEL, endpoint_url=upstream("bedrock"), streaming=False
        )
        tools = [strands.tool(tool) for tool in job.offered()]
        strands.Agent(model, tools=tools, system_prompt=job.instructions)(job.prompt)
