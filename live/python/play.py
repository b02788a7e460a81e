"""`play.py MODULE INSTRUMENTATION MODE` plays scenes, a JSON line in and out for each."""

import asyncio
import contextlib
import importlib
import json
import logging
import sys

from scene import Scene, Tool
from spans import agent_run
from stacks import Stack
from tools import Toolbox, hedged


async def play(stack: Stack, scene: Scene) -> None:
    async def ask(tools: list[Tool]) -> str:
        return await stack.run(scene, tools)

    tools = Toolbox(scene, ask).offered()

    def root() -> contextlib.AbstractContextManager[object]:
        return agent_run("support", scene.task) if scene.spans else contextlib.nullcontext()

    try:
        with root():
            await (hedged(lambda: ask(tools)) if scene.hedge else ask(tools))
    except Exception:
        if not scene.resume:
            raise
        with root():
            await ask(tools)


def main(module: str, instrumentation: str, mode: str) -> None:
    # Frameworks print to standard output, which is the harness's channel.
    replies, sys.stdout = sys.stdout, sys.stderr
    logging.getLogger().addHandler(logging.NullHandler())
    telemetry = importlib.import_module("telemetry") if mode != "none" else None
    if telemetry:
        telemetry.instrument(mode)
    stack: Stack = importlib.import_module(f"stacks.{module}").Agent()
    if mode not in ("tap-only", "none"):
        stack.instrument(instrumentation)
    for line in sys.stdin:
        scene = Scene(**json.loads(line))
        error = ""
        try:
            asyncio.run(play(stack, scene))
        except Exception as failure:
            error = repr(failure)
        if telemetry:
            telemetry.flush()
        print(json.dumps({"error": error}), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
