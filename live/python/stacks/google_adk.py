from typing import Any

from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.models import Gemini
from google.adk.runners import InMemoryRunner
from google.genai import types

from scene import Scene, Tool
from stacks import Stack, explain


def tell_model(error: Exception, **_: Any) -> dict[str, str]:
    return {"error": explain(error)}


class Agent(Stack):
    async def answer(self, scene: Scene, tools: list[Tool]) -> str:
        # Google's SDK retries only when told to.
        retries = types.HttpRetryOptions(attempts=3, initial_delay=0.4, jitter=0.1)
        timeout = types.HttpOptions(timeout=int(scene.model_timeout * 1000))
        agent = LlmAgent(
            name="support",
            model=Gemini(model="gemini-2.5-flash", retry_options=retries),
            instruction=scene.instructions,
            tools=list(tools),
            generate_content_config=types.GenerateContentConfig(http_options=timeout),
            on_tool_error_callback=tell_model,
        )
        runner = InMemoryRunner(agent)
        session = await runner.session_service.create_session(
            app_name=runner.app_name, user_id="customer", session_id=scene.task
        )
        events = runner.run_async(
            user_id=session.user_id,
            session_id=session.id,
            new_message=types.UserContent(scene.prompt),
            run_config=RunConfig(
                streaming_mode=StreamingMode.SSE if scene.stream else StreamingMode.NONE
            ),
        )
        last = [event async for event in events][-1]
        return last.content.parts[0].text or ""
