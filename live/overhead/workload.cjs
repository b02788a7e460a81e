// Prints, for each kind of request, the median time of one and the mean CPU time, exports included.
const { setTimeout } = require("node:timers/promises");
const { OpenAI } = require("openai");

const [WARM_UP, COUNT] = [200, 200];
const client = new OpenAI();
const prompt = (count) => Array.from({ length: count }, (_, i) => ({ role: i % 2 ? "assistant" : "user", content: "word ".repeat(400) }));
const kinds = {
  "a request of 2 KB": { messages: prompt(1) },
  "a request of 100 KB": { messages: prompt(51) },
  "a stream of 100 chunks": { messages: prompt(1), stream: true },
};

let tickets = 0;
async function ask(request, count) {
  const times = [];
  while (times.length < count) {
    const start = performance.now();
    const messages = [{ role: "system", content: `Ticket ${tickets++}.` }, ...request.messages];
    const answer = await client.chat.completions.create({ model: "gpt-4.1", ...request, messages });
    if (request.stream) for await (const chunk of answer) void chunk;
    times.push(performance.now() - start);
  }
  await setTimeout(300);
  return times.sort((a, b) => a - b)[count / 2];
}

(async () => {
  const figures = {};
  for (const [kind, request] of Object.entries(kinds)) {
    await ask(request, WARM_UP);
    const before = process.cpuUsage();
    const wall = await ask(request, COUNT);
    const { user, system } = process.cpuUsage(before);
    figures[kind] = { wall, cpu: (user + system) / 1000 / COUNT };
  }
  console.log(JSON.stringify(figures));
})();
