"""`play_plots.py MODULE MODE` plays plots, a JSON line in and out for each."""

import asyncio
import json
import sys

import export
from plots import celery_queue, player
from plots.plot import Framework, Plot
from plots.shop import Shop


async def play(plot: Plot, framework: Framework, module: str, mode: str) -> None:
    shop = Shop(plot.tools_url, framework)
    for step in plot.steps:
        if step[0].queue:
            celery_queue.work_off(plot.tools_url, step, module, mode)
        else:
            await asyncio.gather(*(player.work(shop, job) for job in step))


def main(module: str, mode: str) -> None:
    # Frameworks print to standard output, which is the harness's channel.
    replies, sys.stdout = sys.stdout, sys.stderr
    framework = player.load(module, mode)
    celery_queue.instrument(mode)
    # Clients outlive a plot, and are bound to their event loop.
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            error = ""
            try:
                runner.run(play(Plot.model_validate_json(line), framework, module, mode))
            except Exception as failure:
                error = repr(failure)
            export.provider.force_flush()
            print(json.dumps({"error": error}), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
