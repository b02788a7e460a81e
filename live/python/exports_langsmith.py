"""`exports_langsmith.py DIR` plays an agent, and saves its runs as LangSmith's SDK holds them.

The ledger is two model requests of 100 and 10 tokens each, and three tries of a tool.
"""

import json
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langchain_core.tracers.context import collect_runs
from langchain_openai import ChatOpenAI

failures = [ConnectionError("503 Service Unavailable")] * 2


class Provider(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        call = {"name": "get_order", "arguments": '{"order_id": "A-1001"}'}
        message: dict[str, Any] = {"role": "assistant", "content": "It left Thistledown."}
        if len(messages) == 1:
            message["tool_calls"] = [{"id": "call_1", "type": "function", "function": call}]
        answer = {
            "id": f"chatcmpl-{len(messages)}",
            "model": "gpt-4.1",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


def get_order(order_id: str) -> str:
    """Look an order up."""
    if failures:
        raise failures.pop()
    return f"{order_id} has shipped"


def main(out: Path) -> None:
    server = HTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    os.environ |= {"LANGSMITH_TRACING": "false", "LANGSMITH_ENDPOINT": url}
    os.environ |= {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "scripted"}
    model = ChatOpenAI(model="gpt-4.1")

    def support(question: str) -> Any:
        messages = [HumanMessage(question)]
        messages.append(model.invoke(messages))
        messages.append(tool(get_order).with_retry().invoke(messages[-1].tool_calls[0]))
        return model.invoke(messages).content

    with collect_runs() as collector:
        RunnableLambda(support).invoke("Where is my order? My dog is called Marzipan.")

    runs = list(collector.traced_runs)
    with (out / "langsmith.jsonl").open("w") as lines:
        for run in runs:
            runs.extend(run.child_runs)
            line = run.model_dump_json(exclude={"child_runs"}, fallback=str)
            # Stack traces name the folders of whoever recorded them.
            print(line.replace(sys.prefix, "/usr").replace(__file__, "/app/agent.py"), file=lines)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
