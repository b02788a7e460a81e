# pip install openinference-instrumentation-openai-agents
# Import once at start-up. Traces then go to your exporter in place of OpenAI's.
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

OpenAIAgentsInstrumentor().instrument()
