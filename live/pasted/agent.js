// An agent as /setup leaves it: a model call that fails, one that streams, and a tool call.
for (const name of process.argv.slice(2)) require(`./${name}`);

const { InternalServerError, OpenAI } = require("openai");
const { agentRun, toolCall } = require("./spans");

agentRun("support", "pasted", async () => {
  const chat = new OpenAI({ maxRetries: 1 }).chat.completions;
  const request = { model: "gpt-4.1", messages: [{ role: "user", content: "Hello" }] };
  await chat.create(request).catch((error) => console.log(error instanceof InternalServerError ? "refused" : error));
  const stream = await chat.create({ ...request, stream: true, stream_options: { include_usage: true } });
  for await (const chunk of stream) void chunk;
  await toolCall("add", { a: 1 }, async () => console.log("done"));
});
