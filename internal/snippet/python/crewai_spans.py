# pip install openinference-instrumentation-crewai openinference-instrumentation-openai
# Import once at start-up. The first traces crews and tools, the second their calls to OpenAI.
from openinference.instrumentation.crewai import CrewAIInstrumentor
from openinference.instrumentation.openai import OpenAIInstrumentor

CrewAIInstrumentor().instrument()
OpenAIInstrumentor().instrument()
