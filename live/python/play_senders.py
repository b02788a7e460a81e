"""`play_senders.py MODULE VARIANT` plays scenes with one sender, a JSON line in and out each."""

import contextlib
import importlib
import json
import sys

from opentelemetry import trace

import export
from senders import Job, Sender


def main(module: str, variant: str) -> None:
    # Frameworks print to standard output, which is the harness's channel.
    replies, sys.stdout = sys.stdout, sys.stderr
    sender: Sender = importlib.import_module(f"senders.{module}").Agent(variant)
    tracer = trace.get_tracer("shop")
    for line in sys.stdin:
        job = Job(**json.loads(line))
        error = ""
        try:
            with tracer.start_as_current_span("job") if job.spans else contextlib.nullcontext():
                for _ in range(job.times):
                    sender.run(job)
        except Exception as failure:
            error = repr(failure)
        sender.flush()
        export.provider.force_flush()
        print(json.dumps({"error": error}), file=replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
