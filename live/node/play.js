// `play.js MODE` plays scenes with the OpenAI SDK, a JSON line in and out for each.
require("export");
if (process.argv[2] === "snippet") require("http_spans");
require("model_spans");

const readline = require("node:readline");
const { trace } = require("@opentelemetry/api");
const { OpenAI } = require("openai");
const { agentRun, toolCall } = require("spans");

async function retrying(tries, work) {
  for (let wait = 30; ; wait *= 2) {
    try {
      return await work();
    } catch (error) {
      if (!(--tries > 0)) throw error;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
}

function callTool(scene, name, args) {
  const [path, request] = name === "send_email"
    ? ["/emails", { method: "POST", body: JSON.stringify(args) }]
    : [`/orders/${args.order_id}`, {}];
  return retrying(scene.tool_tries, async () => {
    const signal = AbortSignal.timeout(1000 * (scene.tool_timeout ?? 60));
    const answer = await fetch(scene.tools_url + path, { ...request, signal });
    if (!answer.ok) throw new Error(`The shop answered status ${answer.status}`);
    return answer.text();
  });
}

// Only scenes with no tool stream.
async function streamed(client, request) {
  let content = "";
  for await (const chunk of await client.chat.completions.create({ ...request, stream: true, stream_options: { include_usage: true } })) {
    content += chunk.choices[0]?.delta.content ?? "";
  }
  return { choices: [{ message: { content } }] };
}

async function answer(scene) {
  const client = new OpenAI({ timeout: 1000 * (scene.model_timeout ?? 60) });
  const tools = scene.tools.map((name) => ({ type: "function", function: { name } }));
  const messages = [{ role: "system", content: scene.instructions }, { role: "user", content: scene.prompt }];
  for (;;) {
    const request = { model: "gpt-4.1", messages, tools };
    const reply = await retrying(scene.model_step_tries, () => (scene.stream ? streamed(client, request) : client.chat.completions.create(request)));
    const { message } = reply.choices[0];
    if (!message.tool_calls) return;
    const [{ id, function: asked }] = message.tool_calls;
    const args = JSON.parse(asked.arguments);
    const work = () => callTool(scene, asked.name, args);
    const content = await (scene.spans ? toolCall(asked.name, args, work) : work()).catch(String);
    messages.push(message, { role: "tool", tool_call_id: id, content });
  }
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const scene = JSON.parse(line);
    const work = () => answer(scene);
    const error = await (scene.spans ? agentRun("support", scene.task, work) : work()).then(() => "", String);
    await trace.getTracerProvider().getDelegate().forceFlush();
    console.log(JSON.stringify({ error }));
  }
})();
