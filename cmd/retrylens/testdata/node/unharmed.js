// Prints all that a program can see of its requests. The output must be the same with the hooks and without.
const http = require("node:http");
const { once } = require("node:events");
const { url, bodyFor, ask } = require("./ask.js");

const failure = (error) => [error.name, error.message, error.code, error.cause?.code];
const hungUp = async (name) => (await fetch(`${process.env.PROVIDER}/hung-up/${name}`)).status;
const viaHTTP = (model) => http.request(url, { method: "POST" }).end(bodyFor(model));

const cases = {
  async whole() {
    const answer = await ask("whole");
    const copy = answer.clone();
    const frozen = await (async () => answer.headers.set("a", "b"))().catch(failure);
    const { ok, status, statusText, type, redirected, bodyUsed } = answer;
    return [answer instanceof Response, ok, status, statusText, type, redirected, bodyUsed, answer.url, copy.url, frozen,
      await answer.json(), (await copy.blob()).type, answer.bodyUsed, await answer.text().catch(failure)];
  },
  async request() {
    return (await fetch(new Request(url, { method: "POST", body: bodyFor("request") }))).json();
  },
  async sent() {
    const headers = new Map([["X-Mine", "1"]]).entries();
    return (await fetch(`${process.env.PROVIDER}/echo/chat/completions?key=Zebracorn`, { method: "POST", headers, body: bodyFor("sent") })).json();
  },
  async redirected() {
    const answer = await fetch(`${process.env.PROVIDER}/moved/chat/completions`, { method: "POST", body: bodyFor("redirected") });
    return [answer.redirected, answer.url, await answer.json()];
  },
  async stream() {
    const reader = (await ask("stream")).body.getReader({ mode: "byob" });
    let text = "";
    for (let next; !(next = await reader.read(new Uint8Array(7))).done; ) text += Buffer.from(next.value);
    return text;
  },
  async iterated() {
    let bytes = 0;
    for await (const chunk of (await ask("stream-iterated")).body) bytes += chunk.length;
    return bytes;
  },
  async piped() {
    const { body } = await ask("stream-piped");
    const decoded = body.pipeThrough(new TextDecoderStream());
    return [body.constructor.name, body.locked, await body.cancel().catch(failure), await require("node:stream/consumers").text(decoded)];
  },
  async left() {
    const reader = (await ask("endless-left")).body.getReader();
    await reader.read();
    await reader.cancel();
    return hungUp("endless-left");
  },
  async aborted() {
    const control = new AbortController();
    const reader = (await ask("endless-aborted", { signal: control.signal })).body.getReader();
    await reader.read();
    control.abort();
    return [await reader.read().catch(failure), await hungUp("endless-aborted")];
  },
  cut: async () => (await ask("cut")).text().catch(failure),
  late: async () => (await ask("late-error")).text(),
  refused: async () => (await ask("refused", { headers: { authorization: "Bearer Zebracorn-1" } })).text(),
  reset: () => ask("reset").catch(failure),
  invalid: () => fetch("no address").catch(failure),
  async gzip() {
    const [answer] = await once(viaHTTP("gzip"), "response");
    await new Promise(setImmediate);
    return [answer.readableFlowing, require("node:zlib").gunzipSync(Buffer.concat(await answer.toArray())).toString()];
  },
  async unhandled() {
    viaHTTP("reset-http");
    return failure(await new Promise((resolve) => process.once("uncaughtException", resolve)));
  },
  async rejection() {
    void ask("reset-unhandled");
    return failure(await new Promise((resolve) => process.once("unhandledRejection", resolve)));
  },
  globals: () => [fetch.name, fetch.length, Error.stackTraceLimit, Object.keys(globalThis), process.listenerCount("SIGTERM"), process.listenerCount("beforeExit")],
};

process.on("beforeExit", () => console.log("beforeExit"));
(async () => {
  for (const [name, run] of Object.entries(cases)) console.log(name, JSON.stringify(await run()));
  process.exitCode = 7;
})();
