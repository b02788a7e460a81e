// `bench.mjs RETRYLENS [ROUNDS]` measures what `retrylens run` and its peer add to a Node program.
// It counts CPU time, takes turns among the three, and keeps the least of all rounds.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { promisify } from "node:util";

const [binary, rounds = 5] = process.argv.slice(2);
const head = { id: "chatcmpl-1", created: 1, model: "gpt-4.1" };
const usage = { prompt_tokens: 500, completion_tokens: 100, total_tokens: 600 };
const event = (delta, finish_reason = null, more) => `data: ${JSON.stringify({ ...head, choices: [{ index: 0, delta, finish_reason }], ...more })}\n\n`;
const whole = JSON.stringify({ ...head, usage, choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: "word ".repeat(100) } }] });
const stream = `${event({ content: "word " }).repeat(100)}${event({}, "stop", { usage })}data: [DONE]\n\n`;

// It is the provider, and takes the exports.
const server = createServer(async (request, response) => {
  const streams = Buffer.concat(await request.toArray()).includes('"stream":true');
  response.setHeader("content-type", streams ? "text/event-stream" : "application/json");
  response.end(request.url.endsWith("/completions") ? (streams ? stream : whole) : "");
}).listen(0, "127.0.0.1");
await once(server, "listening");
const address = `http://127.0.0.1:${server.address().port}`;

const env = {
  PATH: process.env.PATH, HOME: process.env.HOME, OPENAI_BASE_URL: `${address}/v1`, OPENAI_API_KEY: "scripted",
  OTEL_EXPORTER_OTLP_ENDPOINT: address, OTEL_METRICS_EXPORTER: "none", OTEL_LOGS_EXPORTER: "none",
  OTEL_NODE_RESOURCE_DETECTORS: "env", OTEL_NODE_ENABLED_INSTRUMENTATIONS: "http,undici,openai",
};
const contenders = {
  bare: ["node"],
  "retrylens run": [resolve(binary), "run", "--server", address, "--", "node"],
  OpenTelemetry: ["node", "--require", "@opentelemetry/auto-instrumentations-node/register"],
};

async function run(words) {
  const { stdout } = await promisify(execFile)("bash", ["-c", '"$@"; times', "bash", ...words], { env, cwd: import.meta.dirname });
  const lines = stdout.trim().split("\n");
  const spent = lines.at(-1).match(/[\d.]+(?=s)/g).reduce((sum, seconds) => sum + 1000 * seconds, 0);
  return { spent, said: lines.at(-3) };
}

const least = {};
for (let round = 0; round < rounds; round++) {
  for (const [name, words] of Object.entries(contenders)) {
    const figures = { "start-up": (await run([...words, "-e", "0"])).spent, ...JSON.parse((await run([...words, "workload.cjs"])).said) };
    least[name] ??= {};
    for (const [what, ms] of Object.entries(figures)) least[name][what] = Math.min(least[name][what] ?? Infinity, Number(ms.toFixed(2)));
  }
}
console.log("Milliseconds of CPU time:");
console.table(least);
server.close();
