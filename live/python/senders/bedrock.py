"""boto3's Converse under the instrumentation that the variant names."""

import boto3

from senders import BEDROCK_MODEL, Job, Sender, instrument, upstream


class Agent(Sender):
    def __init__(self, variant: str) -> None:
        instrument(variant)

    def run(self, job: Job) -> None:
        boto3.client("bedrock-runtime", endpoint_url=upstream("bedrock")).converse(
            modelId=BEDROCK_MODEL,
            system=[{"text": job.instructions}],
            messages=[{"role": "user", "content": [{"text": job.prompt}]}],
        )
