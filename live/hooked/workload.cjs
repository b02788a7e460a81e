// The program that bench.mjs runs. It prints its own CPU time for each kind of request, exports included.
const { OpenAI } = require("openai");

const client = new OpenAI();
const prompt = (count) => Array.from({ length: count }, (_, i) => ({ role: i % 2 ? "user" : "assistant", content: "word ".repeat(200) }));
const kinds = {
  "2 KB": { messages: prompt(2) },
  "2 KB, streamed": { messages: prompt(2), stream: true },
  "100 KB": { messages: prompt(100) },
};

async function ask(request, times) {
  for (let i = 0; i < times; i++) {
    const messages = [{ role: "system", content: `Case ${i}` }, ...request.messages];
    const answer = await client.chat.completions.create({ model: "gpt-4.1", ...request, messages });
    if (request.stream) for await (const chunk of answer) void chunk;
  }
}

(async () => {
  const figures = {};
  for (const [kind, request] of Object.entries(kinds)) {
    await ask(request, 100);
    const before = process.cpuUsage();
    await ask(request, 300);
    const { user, system } = process.cpuUsage(before);
    figures[kind] = (user + system) / 1000 / 300;
  }
  console.log(JSON.stringify(figures));
})();
