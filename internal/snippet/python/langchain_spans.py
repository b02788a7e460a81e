# pip install openinference-instrumentation-langchain
# Import once at start-up. It covers LangGraph too.
from openinference.instrumentation.langchain import LangChainInstrumentor

LangChainInstrumentor().instrument()
