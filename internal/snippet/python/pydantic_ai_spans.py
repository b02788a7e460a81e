# Import once at start-up. Pydantic AI brings its own instrumentation.
from pydantic_ai import Agent

Agent.instrument_all()
