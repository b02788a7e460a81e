// `cli.js codex|gemini SIGNALS` plays scenes with a coding agent, a JSON line in and out for each.
// Updates, usage statistics and all else that would leave this machine are off.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

const { HOME, UPSTREAMS, OTEL_EXPORTER_OTLP_ENDPOINT: endpoint } = process.env;
const [name, signals] = process.argv.slice(2);

function write(file, text) {
  fs.mkdirSync(path.dirname(path.join(HOME, file)), { recursive: true });
  fs.writeFileSync(path.join(HOME, file), text);
}

const exporter = (signal) =>
  signals.includes(signal) ? `{ otlp-http = { endpoint = "${endpoint}/v1/${signal}", protocol = "binary" } }` : `"none"`;

const commands = {
  codex() {
    write(
      ".codex/config.toml",
      `model = "gpt-5.3-codex"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, remote_plugin = false, shell_snapshot = false }
model_providers.scripted = { name = "scripted", base_url = "${UPSTREAMS}/openai/v1", env_key = "OPENAI_API_KEY" }
[otel]
log_user_prompt = true
metrics_exporter = "none"
exporter = ${exporter("logs")}
trace_exporter = ${exporter("traces")}
`,
    );
    return ["exec", "--skip-git-repo-check", "--sandbox", "read-only", "-"];
  },
  gemini() {
    const settings = {
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
      tools: { useRipgrep: false },
      telemetry: { enabled: true, target: "local", otlpProtocol: "http", otlpEndpoint: endpoint, traces: signals.includes("traces") },
    };
    write(".gemini/settings.json", JSON.stringify(settings));
    return ["--model", "gemini-2.5-pro", "--prompt", "Answer."];
  },
};

const options = commands[name]();
const env = { ...process.env, GEMINI_API_KEY: process.env.GOOGLE_API_KEY, GOOGLE_GEMINI_BASE_URL: `${UPSTREAMS}/gemini` };
delete env.GOOGLE_API_KEY;

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const command = path.join(__dirname, "node_modules/.bin", name);
  const { status, stdout, stderr } = spawnSync(command, options, { env, input: JSON.parse(line).prompt, timeout: 120_000 });
  console.log(JSON.stringify({ error: status === 0 ? "" : `${status}: ${stdout}${stderr}` }));
});
