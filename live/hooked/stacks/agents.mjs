// The OpenAI Agents SDK, over the Responses API.
import { Agent, OpenAIResponsesModel, run, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";
import pRetry from "p-retry";
import { stepped, waits } from "../tools.mjs";
import { asRetryable } from "./openai.mjs";

setTracingDisabled(true);

export async function answer(scene, tools, signal) {
  const agent = new Agent({
    name: "support", instructions: scene.instructions,
    model: new OpenAIResponsesModel(new OpenAI({ timeout: 1000 * (scene.model_timeout ?? 60) }), "gpt-4.1"),
    tools: tools.map((own) => tool({ name: own.name, description: own.name, parameters: own.schema, execute: (input) => stepped(scene, own, input) })),
  });
  async function think() {
    const result = await run(agent, scene.prompt, { stream: scene.stream, signal });
    await result.completed;
    return result.finalOutput;
  }
  return await pRetry(() => think().catch(asRetryable), waits(scene.model_step_tries));
}
