// `measure.mjs [ROUNDS [LANGUAGE]]` measures what `retrylens run` and its peer add to a program.
// It takes turns among them, and keeps the least of all rounds.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { resolve } from "node:path";
import { promisify } from "node:util";

const [rounds = 2, only] = process.argv.slice(2);
const STARTS = 3;
const inLive = (path) => resolve(import.meta.dirname, "..", path);

const head = { id: "chatcmpl-1", created: 1, model: "gpt-4.1" };
const usage = { prompt_tokens: 500, completion_tokens: 100, total_tokens: 600 };
const event = (delta, finish_reason = null, more) => `data: ${JSON.stringify({ ...head, choices: [{ index: 0, delta, finish_reason }], ...more })}\n\n`;
const whole = JSON.stringify({ ...head, usage, choices: [{ index: 0, finish_reason: "stop", message: { role: "assistant", content: "word ".repeat(100) } }] });
const stream = [...Array(100).fill(event({ content: "word " })), event({}, "stop", { usage }), "data: [DONE]\n\n"];

// It is the provider, and takes the exports.
let [asked, exported] = [0, 0];
const server = createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray());
  if (request.url.endsWith("/traces")) exported += body.length;
  if (!request.url.endsWith("/completions")) return response.end("{}");
  const streams = body.includes('"stream":true');
  response.setHeader("content-type", streams ? "text/event-stream" : "application/json");
  for (const part of streams ? stream : []) response.write(part);
  response.end(streams ? undefined : whole.replace("chatcmpl-1", `chatcmpl-${asked}`));
  asked++;
}).listen(0, "127.0.0.1");
await once(server, "listening");
const address = `http://127.0.0.1:${server.address().port}`;

const env = {
  PATH: process.env.PATH, HOME: process.env.HOME, NODE_PATH: inLive("hooked/node_modules"),
  OPENAI_BASE_URL: `${address}/v1`, OPENAI_API_KEY: "scripted",
  OTEL_EXPORTER_OTLP_ENDPOINT: address, OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf", OTEL_METRICS_EXPORTER: "none", OTEL_LOGS_EXPORTER: "none",
  OTEL_BSP_SCHEDULE_DELAY: "250", OTEL_NODE_RESOURCE_DETECTORS: "env", OTEL_NODE_ENABLED_INSTRUMENTATIONS: "http,undici,openai",
};
const python = inLive(".envs/overhead/bin/python");
const languages = {
  Python: {
    bare: [python], peer: [inLive(".envs/overhead/bin/opentelemetry-instrument"), python], workload: "workload.py",
    starts: { "an empty program": ["-c", "pass"], "with httpx2 and asyncio": ["-c", "import asyncio, httpx2"] },
  },
  Node: {
    bare: ["node"], peer: ["node", "--require", "@opentelemetry/auto-instrumentations-node/register"], workload: "workload.cjs",
    starts: { "an empty program": ["-e", ""], "with openai": ["-e", "require('openai')"] },
  },
};

/** Returns what a command printed, and the milliseconds that it and its children took. */
async function run(words) {
  const script = 'TIMEFORMAT="%3R %3U %3S"; time "$@"';
  const { stdout, stderr } = await promisify(execFile)("bash", ["-c", script, "bash", ...words], { env, cwd: inLive("hooked") });
  const [wall, user, system] = stderr.trim().split("\n").at(-1).split(" ").map((seconds) => 1000 * seconds);
  return { said: stdout.trim().split("\n").at(-1), wall, cpu: user + system };
}

/** By row, contender and clock. */
const least = {};
function note(row, contender, taken) {
  const best = ((least[row] ??= {})[contender] ??= { wall: Infinity, cpu: Infinity });
  for (const clock in best) best[clock] = Math.min(best[clock], taken[clock]);
}

const retrylens = [inLive(".envs/retrylens"), "run", "--server", address];
for (const [language, { bare, peer, workload, starts }] of Object.entries(languages).filter(([name]) => !only || name === only)) {
  const contenders = { bare, run: [...retrylens, "--", ...bare], limited: [...retrylens, "--max-cost", "1000", "--", ...bare], peer };
  for (let round = 0; round < rounds; round++) {
    for (const [name, words] of Object.entries(contenders)) {
      for (const [what, program] of Object.entries(starts)) {
        for (let i = 0; i < (name === "bare" || name === "run" ? STARTS : 1); i++) note(`${language}: starting ${what}`, name, await run([...words, ...program]));
      }
      [asked, exported] = [0, 0];
      const { said } = await run([...words, inLive(`overhead/${workload}`)]);
      if (name !== "bare" && exported < 100 * asked) throw new Error(`${name} exported too little to have seen the requests`);
      for (const [what, taken] of Object.entries(JSON.parse(said))) note(`${language}: ${what}`, name, taken);
    }
  }
}
server.close();

for (const [clock, title] of Object.entries({ wall: "Milliseconds", cpu: "Milliseconds of CPU time" })) {
  console.log(`\n| ${title} | Bare | Added by \`retrylens run\` | With \`--max-cost\` | Added by OpenTelemetry |\n|---|---|---|---|---|`);
  for (const [row, { bare, ...others }] of Object.entries(least)) {
    const figures = [bare[clock], ...Object.values(others).map((other) => other[clock] - bare[clock])];
    console.log(`| ${row} | ${figures.map((ms) => ms.toFixed(row.includes("starting") ? 0 : 2)).join(" | ")} |`);
  }
}
