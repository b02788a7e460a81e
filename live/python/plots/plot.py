"""What the Go harness tells a player to do, and what it needs of a framework."""

from abc import ABC, abstractmethod
from typing import Literal

from pydantic import BaseModel

from scene import Tool

MODEL = "gpt-4.1"
MOST_TURNS = 60


class Ask(BaseModel):
    """One call of an agent."""

    instructions: str
    prompt: str = ""
    tools: list[str] = []
    # Asks of one thread share their history.
    thread: str = ""
    stream: bool = False
    # Whether to use the Responses API, and not chat completions.
    responses: bool = False
    # How a Verdict is asked for. The framework, or else the application, asks three times.
    verdict: Literal["", "native", "tool"] = ""
    # The tool that waits for a person, and whether this ask is that person's approval.
    gated: str = ""
    approves: bool = False
    # How often the application runs the whole agent.
    tries: int = 1
    # Whether the application carries on without an answer.
    optional: bool = False


class Job(BaseModel):
    """Steps in order, each of asks that run at once."""

    steps: list[list[Ask]]
    root: bool = False
    task: str = ""
    user: str = ""
    # What becomes of the first delivery, where the job goes through Celery.
    queue: Literal["", "finishes", "raises", "dies"] = ""


class Plot(BaseModel):
    """Steps in order, each of jobs that run at once."""

    tools_url: str
    steps: list[list[Job]]


class Verdict(BaseModel):
    label: str
    score: int


class Framework(ABC):
    @abstractmethod
    async def answer(self, ask: Ask, tools: list[Tool]) -> str: ...
