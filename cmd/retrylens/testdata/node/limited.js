// `limited.js CASE` meets a limit of `retrylens run`, and prints what it was told.
const http = require("node:http");
const { once } = require("node:events");
const { execFile } = require("node:child_process");
const { promisify } = require("node:util");
const { Readable } = require("node:stream");
const { text } = require("node:stream/consumers");
const { bodyFor, url: direct } = require("./ask.js");

const url = process.env.OPENAI_BASE_URL ? `${process.env.OPENAI_BASE_URL}/chat/completions` : direct;
const post = (model, init) => fetch(url, { method: "POST", body: bodyFor(model), ...init });
const told = (status, retry, body) => `${status} ${retry} ${JSON.parse(body).error?.code}`;

async function viaHTTP(send, headers) {
  const request = http.request(url, { method: "POST", headers });
  send(request);
  const [answer] = await once(request, "response");
  return told(answer.statusCode, answer.headers["x-should-retry"], await text(answer));
}

const clients = {
  async fetch(model) {
    const answer = await post(model);
    return told(answer.status, answer.headers.get("x-should-retry") ?? undefined, await answer.text());
  },
  http: (model) => viaHTTP((request) => request.end(bodyFor(model))),
  piped: (model) => viaHTTP((request) => Readable.from([bodyFor(model, "word ".repeat(40_000))]).pipe(request)),
  late: (model) => viaHTTP((request) => setTimeout(() => request.end(bodyFor(model)), 20)),
  polite: (model) => viaHTTP((request) => request.on("continue", () => request.end(bodyFor(model))), { expect: "100-continue" }),
};

const cases = {
  async clients() {
    for (const round of [1, 2]) for (const [name, ask] of Object.entries(clients)) console.log(name, await ask(`whole-${name}-${round}`));
  },
  async loop() {
    for (let turn = 0; turn < 50; turn++) {
      const answer = await post("", { body: bodyFor("gpt-4.1", `Marzipan ${process.pid} ${turn}`) });
      if ((await answer.json()).error) return;
    }
  },
  family: () => Promise.all([1, 2].map(() => promisify(execFile)(process.execPath, [__filename, "loop"]))),
  // It never reads an error.
  async storm() {
    for (let i = 0; i < 6; i++) console.log((await post("agent")).status);
  },
  // The tool's requests spend the retries and still pass. The model's next turn does not.
  async tool() {
    const { run } = require(process.env.PACKAGE);
    await run("job", async () => {
      const asked = (await (await post("searcher")).json()).choices[0].message;
      for (let i = 0; i < 3; i++) console.log((await fetch(`${process.env.PROVIDER}/orders`)).status);
      for (const turn of [1, 2]) {
        const body = bodyFor("whole", "Marzipan searcher", [asked, { role: "tool", tool_call_id: "call_1", content: `shipped ${turn}` }]);
        console.log((await post("", { body })).status);
      }
    });
  },
  async aborted() {
    const control = new AbortController();
    const asking = post("whole-aborted", { signal: control.signal });
    control.abort();
    console.log(await asking.catch((error) => error.name), await clients.fetch("whole"));
  },
  async served() {
    const { run } = require(process.env.PACKAGE);
    for await (const task of require("node:readline").createInterface({ input: process.stdin })) {
      console.log(await run("job", { task }, () => clients.fetch("whole")));
    }
  },
};
void cases[process.argv[2]]();
