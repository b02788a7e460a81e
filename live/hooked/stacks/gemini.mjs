import { GoogleGenAI } from "@google/genai";
import pRetry from "p-retry";
import { call, waits } from "../tools.mjs";
import { asRetryable } from "./openai.mjs";

export async function answer(scene, tools, abortSignal) {
  // Google's SDK retries only when told to.
  const { models } = new GoogleGenAI({ httpOptions: { timeout: 1000 * (scene.model_timeout ?? 60), retryOptions: { attempts: 3, initialDelay: 0.4 } } });
  const contents = [{ role: "user", parts: [{ text: scene.prompt }] }];
  const offered = tools.map(({ name }) => ({ functionDeclarations: [{ name }] }));
  const request = { model: "gemini-2.5-flash", contents, config: { systemInstruction: scene.instructions, tools: offered, abortSignal } };
  async function think() {
    let last;
    if (scene.stream) for await (last of await models.generateContentStream(request));
    return last ?? await models.generateContent(request);
  }
  for (;;) {
    const { content } = (await pRetry(() => think().catch(asRetryable), waits(scene.model_step_tries))).candidates[0];
    const asked = content?.parts?.[0]?.functionCall;
    if (!asked) return content?.parts?.[0]?.text ?? "";
    const response = { output: await call(scene, tools, asked.name, asked.args) };
    contents.push(content, { role: "user", parts: [{ functionResponse: { id: asked.id, name: asked.name, response } }] });
  }
}
