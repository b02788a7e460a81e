import { openai } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool } from "ai";
import pRetry from "p-retry";
import { stepped, waits } from "../tools.mjs";
import { asRetryable } from "./openai.mjs";

export async function answer(scene, tools, abortSignal) {
  const offered = tools.map((own) => [own.name, tool({ inputSchema: own.schema, execute: (input) => stepped(scene, own, input) })]);
  const options = {
    model: openai.chat("gpt-4.1"), system: scene.instructions, prompt: scene.prompt,
    tools: Object.fromEntries(offered), stopWhen: stepCountIs(10), abortSignal,
  };
  const think = async () => await (scene.stream ? streamText(options) : await generateText(options)).text;
  return await pRetry(() => think().catch(asRetryable), waits(scene.model_step_tries));
}
