"""Finds the conversation that a request continues, or that a tool works for."""

from __future__ import annotations

from collections import OrderedDict
from time import time_ns

from .._flow import stack as stacks
from .._flow.places import Function
from .._flow.stack import Stack
from .._flow.strand import Strand
from .._model.prompt import Prompt
from .turn import IDLE, Conversation, Turn

_MAX_KEYS = 8192
# Test servers and local models number their calls from 1 in every conversation.
_UNIQUE_ID = 16

# Answered turns by fingerprint, by their answer's id, and by the ids of their tool calls.
_answered: OrderedDict[str, Turn] = OrderedDict()


def note_answered(turn: Turn) -> None:
    ids = [call_id for call_id, _ in turn.asked() if call_id]
    keys = [turn.hash, turn.answer_id, *(turn.hash + call_id for call_id in ids)]
    for key in filter(None, keys + [call_id for call_id in ids if len(call_id) >= _UNIQUE_ID]):
        _answered[key] = turn
        _answered.move_to_end(key)
    while len(_answered) > _MAX_KEYS:
        _answered.popitem(last=False)


def _last_of(here: Strand) -> Conversation | None:
    last = here.recall()
    return last if isinstance(last, Conversation) else None


def extended(prompt: Prompt, here: Strand) -> Turn | None:
    """The turn whose answer this prompt holds."""
    replies = [result["id"] for result in prompt.results if result["id"]]
    last = _last_of(here)
    for turn in reversed(last.turns if last else []):
        ids = [call_id for call_id, _ in turn.asked() if call_id]
        if prompt.follows and prompt.follows == turn.answer_id:
            return turn
        # Ids alone must do where an agent trims its history, or puts the time in its prompt.
        if replies[0] in ids if replies and ids else prompt.earlier == (turn.hash or None):
            return turn
    keys = [prompt.follows, *(prompt.earlier + call_id for call_id in replies), *replies]
    found = next(filter(None, map(_answered.get, keys)), None)
    return found or _answered.pop(prompt.earlier, None)


def repeated(prompt: Prompt, here: Strand, stack: Stack) -> Conversation | None:
    """The caller's own conversation, if this prompt tries its last turn again or starts it over."""
    last = _last_of(here)
    if last is None:
        return None
    turn = last.turns[-1]
    if time_ns() - turn.time > IDLE or not stacks.parting(turn.stack, stack):
        return None
    if prompt.hash == turn.hash or prompt.complaint:
        return last
    unfinished = turn.failed or any(not waiting.forces_tool for waiting in last.waiting())
    return last if unfinished and prompt.opening and prompt.opening == turn.opening else None


def asked_for(call_id: str, here: Strand) -> Conversation | None:
    """The conversation that a framework runs a tool for."""
    last = _last_of(here)
    if last and last.waiting():
        return last
    turn = _answered.get(call_id)
    return turn.conversation if turn else None


def served_by(here: Strand, stack: Stack) -> Conversation | None:
    """The caller's conversation, if the code at `stack` is a tool that it waits for."""
    last = _last_of(here)
    if last is None or (last.owner and last.owner.end):
        return None
    return last if any(_serves(turn, stack) for turn in last.waiting()) else None


def _serves(turn: Turn, stack: Stack) -> bool:
    names = {name for _, name in turn.asked()}
    if any(isinstance(place, Function) and place.name in names for place, _, _ in stack):
        return True
    parting = stacks.parting(turn.stack, stack)
    if parting is None or turn.forces_tool:
        return False
    # The same line calling the same function has gone on to the next job.
    asking, acting = ([(place, line) for place, _, line in path[:2]] for path in parting)
    return asking[0] != acting[0] or [p for p, _ in asking] != [p for p, _ in acting]
