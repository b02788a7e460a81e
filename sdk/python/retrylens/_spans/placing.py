"""Puts a request or a tool call into its run."""

from __future__ import annotations

from .._flow.strand import Strand
from .._model.prompt import Prompt
from . import conversations, parents, theirs
from .run import Run
from .span import Span
from .turn import Conversation, Turn


def _put_in(span: Span, conversation: Conversation) -> None:
    span.trace, span.parent = conversation.trace, conversation.id if conversation.is_run else ""
    span.outer = conversation.owner
    if conversation.owner and conversation.owner.trace is conversation.trace:
        span.parent = conversation.owner.id


def model_request(span: Span, prompt: Prompt, here: Strand) -> Turn:
    outer = parents.innermost()
    while outer:
        if isinstance(outer, Run):
            outer.note_prompt(prompt.hash)
        outer = outer.outer

    answered = conversations.extended(prompt, here)
    conversation = (
        (answered and answered.conversation)
        or conversations.repeated(prompt, here, span.stack)
        or conversations.served_by(here, span.stack)
    )
    if parents.place(span, is_model=True):
        if conversation and _is_step_of(span, conversation, answered):
            span.trace.join(conversation.trace.id)
        if conversation is None or conversation.trace.id != span.trace.id:
            conversation = Conversation()
            conversation.trace, conversation.is_run = span.trace, False
        if not conversation.is_run:
            conversation.owner = span.outer
    else:
        if conversation is None or not conversation.is_run:
            conversation = Conversation()
            conversation.start = span.start
        _put_in(span, conversation)
    span.use()
    turn = Turn(conversation, prompt, span.stack)
    conversation.add(turn, answered)
    here.remember(conversation)
    return turn


def _is_step_of(span: Span, conversation: Conversation, answered: Turn | None) -> bool:
    """A loop of the user's own may invoke a chain for each turn, and run the tools in between."""
    outer = span.outer
    return bool(
        answered
        and answered.asked()
        and outer
        and outer.attributes.get("retrylens.run.source") == "framework"
        and not outer.attributes.get("gen_ai.conversation.id")
        and not (conversation.owner and conversation.owner.failure is not None)
    )


def may_be_in_run(here: Strand) -> bool:
    """Spares most requests of a program the reading of their stack."""
    return bool(here.recall() or parents.innermost() or theirs.current())


def other_request(span: Span, here: Strand) -> bool:
    """False for a request that is part of no run."""
    if not parents.place(span):
        conversation = conversations.served_by(here, span.stack)
        if conversation is None:
            return False
        _put_in(span, conversation)
    span.use()
    return True


def tool_call(span: Span, call_id: str, here: Strand) -> None:
    if not parents.place(span) and (conversation := conversations.asked_for(call_id, here)):
        _put_in(span, conversation)
    span.use()
