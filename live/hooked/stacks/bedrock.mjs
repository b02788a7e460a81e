// The AWS SDK, which speaks HTTP/2 to Bedrock.
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import pRetry from "p-retry";
import { call, waits } from "../tools.mjs";

export async function answer(scene, tools, abortSignal) {
  const client = new BedrockRuntimeClient({ requestHandler: { requestTimeout: 1000 * (scene.model_timeout ?? 60) } });
  const messages = [{ role: "user", content: [{ text: scene.prompt }] }];
  const toolConfig = { tools: tools.map(({ name }) => ({ toolSpec: { name, inputSchema: { json: { type: "object" } } } })) };
  const request = { modelId: "global.anthropic.claude-sonnet-4-5-20250929-v1:0", system: [{ text: scene.instructions }], messages, toolConfig };
  async function think() {
    if (!scene.stream) return (await client.send(new ConverseCommand(request), { abortSignal })).output.message;
    let text = "";
    for await (const event of (await client.send(new ConverseStreamCommand(request))).stream) text += event.contentBlockDelta?.delta.text ?? "";
    return { content: [{ text }] };
  }
  try {
    for (;;) {
      const message = await pRetry(think, waits(scene.model_step_tries));
      const [{ text, toolUse }] = message.content;
      if (!toolUse) return text;
      const content = [{ text: await call(scene, tools, toolUse.name, toolUse.input) }];
      messages.push(message, { role: "user", content: [{ toolResult: { toolUseId: toolUse.toolUseId, content } }] });
    }
  } finally {
    client.destroy();
  }
}
