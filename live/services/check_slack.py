"""Holds the Slack message on standard input against Slack's own SDK, and fails if it objects."""

import inspect
import json
import sys

from slack_sdk.models.blocks import Block
from slack_sdk.webhook import WebhookClient

# The SDK does not check this limit of the API.
MOST_BLOCKS = 50


def main() -> None:
    message = json.load(sys.stdin)
    unknown = set(message) - set(inspect.signature(WebhookClient.send).parameters) - {"mrkdwn"}
    assert not unknown, f"a webhook takes no {unknown}"
    assert message["text"] and 0 < len(message["blocks"]) <= MOST_BLOCKS
    for sent in message["blocks"]:
        block = Block.parse(sent)
        assert block is not None, f"the SDK does not know {sent}"
        # to_dict runs the validators, and drops any field that the SDK does not know.
        assert block.to_dict() == sent, f"{sent} became {block.to_dict()}"


if __name__ == "__main__":
    main()
