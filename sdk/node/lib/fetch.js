"use strict";

const { subscribe } = require("node:diagnostics_channel");
const { watchStream } = require("./body.js");
const { markBlind, safely } = require("./exporter.js");
const { mayBeModel } = require("./prompt.js");
const { Attempt } = require("./request.js");
const { standIn } = require("./wrap.js");

/** The fetches that have no answer yet. */
let underway = 0;

/**
 * Reads headers without using up an iterator, which fetch must still read.
 * @param {any} given
 */
function headersOf(given) {
  /** @type {Record<string, unknown>} */
  const headers = {};
  if (Array.isArray(given)) for (const [name, value] of given) headers[String(name).toLowerCase()] = value;
  else if (typeof given?.get === "function") for (const [name, value] of given) headers[name.toLowerCase()] = value;
  else for (const name in given) headers[name.toLowerCase()] = given[name];
  return headers;
}

/**
 * @param {any} input
 * @param {RequestInit} [init]
 * @returns {import("./request.js").Sent}
 */
function describe(input, init) {
  const address = String(input?.url ?? input);
  const given = init?.body instanceof URLSearchParams ? init.body.toString() : init?.body;
  return {
    method: String(init?.method ?? input?.method ?? "GET").toUpperCase(),
    // fetch will refuse an address that is none, and nothing is sent.
    url: new URL(URL.canParse(address) ? address : "about:blank"),
    headers: headersOf(init?.headers ?? input?.headers),
    body: typeof given === "string" || given instanceof Uint8Array ? given : undefined,
  };
}

/**
 * @param {Attempt} attempt
 * @param {Response} response
 * @param {AbortSignal | null | undefined} signal
 */
function answered(attempt, response, signal) {
  attempt.respond(response.status, headersOf(response.headers), true);
  if (attempt.isOver || !response.body) return attempt.finish();
  // An abort between two reads fails no read.
  const onAbort = () => (signal?.reason?.name === "AbortError" ? attempt.abandon() : attempt.fail(signal?.reason));
  signal?.addEventListener("abort", onAbort, { once: true });
  attempt.whenOver = () => signal?.removeEventListener("abort", onAbort);
  watchStream(response.body, attempt);
}

/**
 * @param {import("./gate.js").Refusal} refusal
 * @param {URL} url
 */
function responseOf({ status, headers, body }, url) {
  return Object.defineProperty(new Response(body, { status, statusText: "Bad Request", headers }), "url", { value: url.href });
}

/** @param {typeof fetch} original */
function wrapFetch(original) {
  return standIn(original, (send, [input, init]) => {
    const attempt = Attempt.begin("fetch", () => describe(input, init));
    if (!attempt) return send();
    const signal = init?.signal ?? input?.signal;
    const sendUnless = (/** @type {import("./gate.js").Refusal | undefined} */ refusal) => (refusal ? responseOf(refusal, attempt.sent.url) : send());
    underway++;
    return (attempt.mustAsk ? attempt.ask(signal).then(sendUnless) : send()).then((/** @type {Response} */ response) => {
      underway--;
      safely("fetch", () => answered(attempt, response, signal));
      return response;
    }, (/** @type {unknown} */ error) => {
      underway--;
      attempt.fail(error);
      throw error;
    });
  });
}

function hookGlobalFetch() {
  if (typeof globalThis.fetch === "function") globalThis.fetch = wrapFetch(globalThis.fetch);
  // This shows a client that goes round fetch, such as undici's request or a bundled copy.
  subscribe("undici:request:create", (/** @type {any} */ message) => safely("undici", () => {
    const [path] = String(message.request.path).split("?");
    if (underway === 0 && mayBeModel(message.request.method, path) && /\/v1\/messages|completions|[cC]ontent$|\/v1\/responses/.test(path)) markBlind("undici");
  }));
}

module.exports = { hookGlobalFetch, wrapFetch };
