"""A run that has a beginning and an end in the code: a block, an invocation or a job."""

from __future__ import annotations

from .._export.otlp import Attributes
from .._flow import stack, strand
from .._model.prompt import COMPLAINTS
from . import conversations, parents
from .span import Span
from .turn import Conversation

# The messages of these exceptions quote the answer, so only the phrases that say why are kept.
_QUOTING = ("Parser", "Validation", "Behavior", "Refusal", "Instructor")
_REFUSING = (*COMPLAINTS, "invalid json provided", "length limit", "token limit")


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
        if any(word in kind for word in _QUOTING):
            said = message.lower()
            message = ", ".join(phrase for phrase in _REFUSING if phrase in said) or kind
        super().fail(kind, message)

    def close(self, error: BaseException | None) -> None:
        self._previous = None
        self.leave()
        if error is not None:
            self.fail_with(error)
        self.finish()
