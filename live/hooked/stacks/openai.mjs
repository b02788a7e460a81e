import OpenAI from "openai";
import pRetry from "p-retry";
import { call, waits } from "../tools.mjs";

export async function answer(scene, tools, signal, runTool = call) {
  const client = new OpenAI({ timeout: 1000 * (scene.model_timeout ?? 60) });
  const messages = [{ role: "system", content: scene.instructions }, { role: "user", content: scene.prompt }];
  const request = { model: "gpt-4.1", messages, tools: tools.map(({ name }) => ({ type: "function", function: { name } })) };
  const think = () => scene.stream
    ? client.chat.completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
    : client.chat.completions.create(request, { signal });
  for (;;) {
    const { message } = (await pRetry(() => think().catch(asRetryable), waits(scene.model_step_tries))).choices[0];
    if (!message.tool_calls?.length) return message.content;
    const [{ id, function: asked }] = message.tool_calls;
    messages.push(message, { role: "tool", tool_call_id: id, content: await runTool(scene, tools, asked.name, JSON.parse(asked.arguments)) });
  }
}

// p-retry takes a TypeError, which is what a cut stream throws, for a bug.
export function asRetryable(cause) {
  throw new Error(cause.message, { cause });
}
