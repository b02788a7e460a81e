# pip install opentelemetry-instrumentation-genai-openai
# Import once at start-up.
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

OpenAIInstrumentor().instrument()
