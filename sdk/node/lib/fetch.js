"use strict";

const { subscribe } = require("node:diagnostics_channel");
const { markBlind, safely } = require("./exporter.js");
const { mayBeModel } = require("./prompt.js");
const { Attempt } = require("./request.js");
const { standIn } = require("./wrap.js");

/** @type {FinalizationRegistry<Attempt>} Ends the attempt of an answer that nobody read. */
const unread = new FinalizationRegistry((attempt) => attempt.abandon());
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
 * Returns a twin of a response whose body passes the attempt on its way. A clone would read
 * ahead, and keep the connection open when the caller cancels.
 * @param {Response} response
 * @param {Attempt} attempt
 */
function watched(response, attempt) {
  /** @type {ReadableStreamDefaultReader<Uint8Array> | undefined} */
  let reader;
  const source = () => (reader ??= /** @type {ReadableStream} */ (response.body).getReader());
  const body = new ReadableStream({
    type: "bytes",
    async pull(controller) {
      for (;;) {
        const { done, value } = await source().read().catch((error) => {
          attempt.fail(error);
          throw error;
        });
        if (done) {
          attempt.finish();
          controller.close();
          return controller.byobRequest?.respond(0);
        }
        attempt.receive(value);
        // A byte stream takes a chunk's memory, which may be part of a pool.
        if (value.length > 0) return controller.enqueue(new Uint8Array(value));
      }
    },
    cancel(reason) {
      attempt.abandon();
      return source().cancel(reason);
    },
  });
  unread.register(body, attempt);
  const Twin = /** @type {typeof Response} */ (response.constructor);
  return resembling(response, new Twin(body, { status: response.status, headers: response.headers }));
}

/**
 * Gives a twin what only fetch itself can set.
 * @param {Response} response
 * @param {Response} twin
 * @returns {Response}
 */
function resembling(response, twin) {
  const { url, redirected, type, statusText, headers } = response;
  const clone = () => resembling(response, Object.getPrototypeOf(twin).clone.call(twin));
  for (const [name, value] of Object.entries({ url, redirected, type, statusText, headers, clone })) {
    Object.defineProperty(twin, name, { value, configurable: true, writable: name === "clone" });
  }
  return twin;
}

/**
 * @param {Attempt} attempt
 * @param {Response} response
 * @param {AbortSignal | null | undefined} signal
 */
function answered(attempt, response, signal) {
  attempt.respond(response.status, headersOf(response.headers), true);
  if (attempt.isOver || !response.body) {
    attempt.finish();
    return response;
  }
  // An abort between two reads fails no read.
  const onAbort = () => (signal?.reason?.name === "AbortError" ? attempt.abandon() : attempt.fail(signal?.reason));
  signal?.addEventListener("abort", onAbort, { once: true });
  attempt.whenOver = () => signal?.removeEventListener("abort", onAbort);
  return watched(response, attempt);
}

/** @param {typeof fetch} original */
function wrapFetch(original) {
  return standIn(original, (send, [input, init]) => {
    const attempt = Attempt.begin("fetch", () => describe(input, init));
    if (!attempt) return send();
    underway++;
    return send().then((/** @type {Response} */ response) => {
      underway--;
      return safely("fetch", () => answered(attempt, response, init?.signal ?? input?.signal)) ?? response;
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
