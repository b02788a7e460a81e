# pip install openinference-instrumentation-llama-index
# Import once at start-up.
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

LlamaIndexInstrumentor().instrument()
