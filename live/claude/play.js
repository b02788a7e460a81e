// Plays scenes with Claude Code, which may only read files, a JSON line in and out for each.
const { spawnSync } = require("node:child_process");
const readline = require("node:readline");

const claude = require.resolve(`@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`);
const env = {
  ...process.env,
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  CLAUDE_CODE_MAX_RETRIES: "2",
  // Its events, without its traces.
  CLAUDE_CODE_ENABLE_TELEMETRY: "1",
  OTEL_LOGS_EXPORTER: "otlp",
  OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
  // All that it can say of prompts, none of which may be kept.
  OTEL_LOG_USER_PROMPTS: "1",
  OTEL_LOG_RAW_API_BODIES: "1",
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const scene = JSON.parse(line);
  const tools = scene.tools.includes("Read") ? "Read" : "";
  const options = ["--bare", "--model", "claude-sonnet-4-6", "--system-prompt", scene.instructions, "--tools", tools, "--print"];
  const { status, stdout, stderr } = spawnSync(claude, options, { env, input: scene.prompt, timeout: 120_000 });
  console.log(JSON.stringify({ error: status === 0 ? "" : `${status}: ${stdout}${stderr}` }));
});
