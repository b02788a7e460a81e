"""An agent as /setup leaves it: a model call that fails, one that streams, and a tool call."""

import importlib
import sys

for name in sys.argv[1:]:
    importlib.import_module(name)


def main() -> None:
    import openai

    from spans import agent_run, tool_call

    chat = openai.OpenAI(max_retries=1).chat.completions
    with agent_run("support", "pasted"):
        try:
            chat.create(model="gpt-4.1", messages=[{"role": "user", "content": "Hello"}])
        except openai.InternalServerError:
            print("refused")
        for _ in chat.create(
            model="gpt-4.1",
            messages=[{"role": "user", "content": "Hello"}],
            stream=True,
            stream_options={"include_usage": True},
        ):
            pass
        with tool_call("add", {"a": 1}):
            print("done")


main()
