import Anthropic from "@anthropic-ai/sdk";
import pRetry from "p-retry";
import { call, waits } from "../tools.mjs";
import { asRetryable } from "./openai.mjs";

export async function answer(scene, tools, signal) {
  const client = new Anthropic({ timeout: 1000 * (scene.model_timeout ?? 60) });
  const messages = [{ role: "user", content: scene.prompt }];
  const offered = tools.map(({ name }) => ({ name, input_schema: { type: "object" } }));
  const request = { model: "claude-sonnet-4-6", max_tokens: 1024, system: scene.instructions, messages, tools: offered };
  const think = () => (scene.stream ? client.messages.stream(request).finalMessage() : client.messages.create(request, { signal }));
  for (;;) {
    const { content } = await pRetry(() => think().catch(asRetryable), waits(scene.model_step_tries));
    const [{ type, id, name, input, text }] = content;
    if (type === "text") return text;
    const result = { type: "tool_result", tool_use_id: id, content: await call(scene, tools, name, input) };
    messages.push({ role: "assistant", content }, { role: "user", content: [result] });
  }
}
