"""A conversation, and the turns that it consists of."""

from __future__ import annotations

from time import time_ns

from .._export import sender
from .._flow.stack import Stack
from .._model.body import Body
from .._model.prompt import Prompt
from .span import Span

IDLE = 180_000_000_000
_MAX_WAITING = 16


class Turn:
    """What later requests need to know of a model request."""

    def __init__(self, conversation: Conversation, prompt: Prompt, stack: Stack) -> None:
        self.conversation, self.stack = conversation, stack
        self.hash, self.opening, self.forces_tool = prompt.hash, prompt.opening, prompt.forces_tool
        self.time = time_ns()
        self.ended = self.failed = False
        self.answer_id = ""
        self.body: Body | None = None
        self._asked: list[tuple[str, str]] = []

    def asked(self) -> list[tuple[str, str]]:
        """The ids and names of the answer's tool calls. An agent may act on a stream left open."""
        if body := self.body:
            answer = body.peek()
            self._asked = [(call["id"], call["name"]) for call in answer.calls.all()]
            self.answer_id = answer.id
        return self._asked

    def end(self, failed: bool, at: int) -> None:
        self.asked()
        self.body, self.ended, self.failed, self.time = None, True, failed, at
        if failed:
            self._asked = []


class Conversation(Span):
    """Requests that extend or repeat one another. It is a run unless it has an `owner`."""

    def __init__(self) -> None:
        super().__init__("conversation", {"retrylens.hook": "run"})
        self.attributes["retrylens.run.source"] = "conversation"
        self.is_run = True
        self.owner: Span | None = None
        # The last turn, after those whose tool calls have had no reply.
        self.turns: list[Turn] = []

    def add(self, turn: Turn, answered: Turn | None) -> None:
        if answered in self.turns:
            del self.turns[self.turns.index(answered) :]
        self.turns = [*self.waiting()[-_MAX_WAITING:], turn]
        if self.is_run:
            sender.opened(self)

    def waiting(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.asked()]

    def note_end(self, request: Span) -> None:
        if self.turns[-1].time > request.end:  # A later request has the last word.
            return
        self.attributes["error.type"] = request.attributes.get("error.type")
        self.failure = request.failure
        if self.failure is None and all(turn.forces_tool for turn in self.waiting()):
            self.flush(False)

    def tick(self, now: int) -> None:
        if self.turns[-1].ended and now - self.turns[-1].time > IDLE:
            self.flush(False)

    def flush(self, final: bool) -> None:
        if self.is_run:
            sender.closed(self)
            sender.submit(self.written(max(self.turns[-1].time, self.start)))
