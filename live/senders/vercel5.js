// `vercel5.js PROVIDER` plays scenes with version 5 of the Vercel AI SDK, a JSON line in and out for each.
const readline = require("node:readline");
const { createAmazonBedrock } = require("@ai-sdk/amazon-bedrock");
const { createAnthropic } = require("@ai-sdk/anthropic");
const { createGoogleGenerativeAI } = require("@ai-sdk/google");
const { OTLPTraceExporter } = require("@opentelemetry/exporter-trace-otlp-proto");
const { BatchSpanProcessor, NodeTracerProvider } = require("@opentelemetry/sdk-trace-node");
const { generateText, stepCountIs, streamText } = require("ai");
const { z } = require("zod");

const provider = new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
provider.register();

const { UPSTREAMS, GOOGLE_API_KEY } = process.env;
const model = {
  anthropic: () => createAnthropic({ baseURL: `${UPSTREAMS}/anthropic/v1` })("claude-sonnet-4-5"),
  google: () => createGoogleGenerativeAI({ baseURL: `${UPSTREAMS}/gemini/v1beta`, apiKey: GOOGLE_API_KEY })("gemini-2.5-pro"),
  bedrock: () => createAmazonBedrock({ baseURL: `${UPSTREAMS}/bedrock` })("us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
}[process.argv[2]]();

async function play(scene) {
  const getOrder = {
    inputSchema: z.object({ order_id: z.string() }),
    execute: async ({ order_id }) => (await fetch(`${scene.tools_url}/orders/${order_id}`)).text(),
  };
  const request = {
    model,
    system: scene.instructions,
    prompt: scene.prompt,
    tools: scene.tools.length ? { get_order: getOrder } : undefined,
    stopWhen: stepCountIs(5),
    experimental_telemetry: { isEnabled: true },
  };
  await (scene.stream ? streamText(request).consumeStream() : generateText(request));
}

readline.createInterface({ input: process.stdin }).on("line", async (line) => {
  const error = await play(JSON.parse(line)).then(() => "", String);
  await provider.forceFlush();
  console.log(JSON.stringify({ error }));
});
