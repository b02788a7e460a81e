from langfuse import Langfuse, observe

from scene import Scene, Tool
from stacks import openai_sdk


class Agent(openai_sdk.Agent):
    def instrument(self, source: str) -> None:
        import langfuse.openai  # noqa: F401 (it patches the SDK)

        # Its spans go to the application's provider. Its own exporter gets none.
        Langfuse(public_key="pk", secret_key="sk", should_export_span=lambda _: False)

    async def run(self, scene: Scene, tools: list[Tool]) -> str:
        observed = observe(name="support", capture_input=False, capture_output=False)(super().run)
        return str(await observed(scene, tools))
