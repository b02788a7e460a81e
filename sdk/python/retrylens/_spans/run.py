"""A run that has a beginning and an end in the code: a block, an invocation or a job."""

from __future__ import annotations

from .._export.otlp import Attributes
from .._flow import stack, strand
from . import conversations, parents
from .span import Span
from .turn import Conversation

# Their messages quote the answer or the prompt.
_QUOTING = ("Parser", "Validation", "Behavior", "Refusal", "Instructor")


class Run(Span):
    def __init__(self, name: str, source: str, attributes: Attributes) -> None:
        here = strand.here()
        own: Attributes = {"retrylens.hook": "run", "retrylens.run.source": source}
        super().__init__(name, own | attributes, here.stack())
        self._first_prompt = ""
        self._previous: Span | None = None
        if not parents.place(self) and source == "framework":
            self._previous = here.recall()
            if waiting := conversations.served_by(here, self.stack):
                parents.put_under(self, waiting)  # An agent inside a tool.
            else:
                here.remember(self)
        self.begin()

    def note_prompt(self, prompt: str) -> None:
        """Join the trace of the invocation that this one starts over."""
        if self._first_prompt:
            return
        self._first_prompt, previous, self._previous = prompt, self._previous, None
        if isinstance(previous, Conversation):
            previous = previous.owner
        if (
            isinstance(previous, Run)
            and previous.failure is not None
            and previous._first_prompt == prompt
            and stack.parting(previous.stack, self.stack)
        ):
            self.trace.join(previous.trace.id)

    def fail(self, kind: str, message: str) -> None:
        super().fail(kind, kind if any(word in kind for word in _QUOTING) else message)

    def close(self, error: BaseException | None) -> None:
        self._previous = None
        self.leave()
        if error is not None:
            self.fail_with(error)
        self.finish()
