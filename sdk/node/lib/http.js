// node:http and node:https, and the HTTP/2 handler of the AWS SDK.
//
// Streams are watched through `emit`. A listener would start them flowing, or hide an unhandled error.
"use strict";

const { ClientRequest, OutgoingMessage } = require("node:http");
const { setTimeout } = require("node:timers");
const { isOwnRequest, safely } = require("./exporter.js");
const { mustAsk } = require("./gate.js");
const { Hold } = require("./hold.js");
const { mayBeModel } = require("./prompt.js");
const { Attempt } = require("./request.js");
const { wrapMethod } = require("./wrap.js");

/** A request that waits for an answer before it ends its body is decided without the body. */
const BODY_WAIT_MS = 500;
const MODEL_BODY_BYTES = 32 << 20;
const OTHER_BODY_BYTES = 1 << 20;

/** @type {WeakMap<object, {chunks: Uint8Array[], bytes: number, begin: () => void}>} */
const requests = new WeakMap();

/**
 * @param {import("node:events").EventEmitter} emitter
 * @param {(event: string, value: any) => void} observe
 */
function watch(emitter, observe) {
  wrapMethod(emitter, "emit", (emit, [event, value]) => {
    safely("node:http", () => observe(event, value));
    return emit();
  });
}

/**
 * @param {import("node:stream").Readable} body
 * @param {Attempt} attempt
 */
function watchBody(body, attempt) {
  watch(body, (event, value) => {
    if (event === "data") attempt.receive(value);
    else if (event === "end") attempt.finish();
    else if (event === "error") attempt.fail(value);
    else if (event === "close") attempt.abandon();
  });
}

/** @param {ClientRequest} request */
function urlOf(request) {
  // Through a proxy, the path is a whole URL.
  const address = request.path.startsWith("/") ? `${request.protocol}//${request.getHeader("host") ?? request.host}${request.path}` : request.path;
  return new URL(URL.canParse(address) ? address : "about:blank");
}

/** @param {ClientRequest} request */
function follow(request) {
  const url = urlOf(request);
  const isLikeModel = mayBeModel(request.method, url.pathname);
  const limit = isLikeModel ? MODEL_BODY_BYTES : OTHER_BODY_BYTES;
  const hold = isLikeModel && mustAsk() ? new Hold(request.socket) : undefined;
  /** @type {Attempt | undefined} */
  let attempt;
  let isBegun = false;
  let timedOut = false;
  const state = {
    /** @type {Uint8Array[]} */
    chunks: [],
    bytes: -limit,
    // The attempt begins once its body is known, or when it is answered or broken before that.
    begin() {
      if (isBegun) return;
      isBegun = true;
      const body = state.bytes > 0 ? undefined : Buffer.concat(state.chunks);
      [state.chunks, state.bytes] = [[], Infinity];
      attempt = Attempt.begin("node:http", () => ({ method: request.method, url, headers: request.getHeaders(), body }));
      if (hold && attempt?.mustAsk) void attempt.ask().then((refusal) => hold.release(refusal));
      else hold?.release();
    },
  };
  if (hold) setTimeout(() => safely("node:http", state.begin), BODY_WAIT_MS).unref();
  watch(request, (event, value) => {
    if (event === "socket") {
      hold?.take(value);
    } else if (event === "response" || event === "upgrade") {
      state.begin();
      attempt?.respond(value.statusCode, value.headers, false);
      if (attempt && !attempt.isOver) watchBody(value, attempt);
    } else if (event === "timeout") {
      timedOut = true;
    } else if (event === "error" || (event === "close" && !attempt?.status)) {
      state.begin();
      // A client that gives up destroys its request, and that reads as a reset.
      attempt?.fail(timedOut ? { name: "TimeoutError", message: "the request timed out" } : (value ?? { name: "AbortError", message: "cancelled" }));
    }
  });
  return state;
}

/**
 * @param {ClientRequest} request
 * @param {unknown} chunk
 * @param {any} encoding
 */
function noteChunk(request, chunk, encoding) {
  if (isOwnRequest(/** @type {any} */ (request))) return undefined;
  let state = requests.get(request);
  if (!state) requests.set(request, (state = follow(request)));
  if ((typeof chunk === "string" || chunk instanceof Uint8Array) && (state.bytes += chunk.length) <= 0) {
    state.chunks.push(typeof chunk === "string" ? Buffer.from(chunk, Buffer.isEncoding(encoding) ? encoding : "utf8") : Buffer.from(chunk));
  }
  return state;
}

function hookHTTP() {
  for (const method of /** @type {const} */ (["write", "end"])) {
    Object.defineProperty(ClientRequest.prototype, method, {
      writable: true,
      configurable: true,
      /** @type {(this: ClientRequest, ...args: any[]) => unknown} */
      value(...args) {
        const state = safely("node:http", () => noteChunk(this, args[0], args[1]));
        if (method === "end") safely("node:http", () => state?.begin());
        return Reflect.apply(OutgoingMessage.prototype[method], this, args);
      },
    });
  }
}

/** @param {import("./gate.js").Refusal} refusal */
function awsAnswerOf({ status, headers, body }) {
  return { response: { statusCode: status, headers, body: require("node:stream").Readable.from([Buffer.from(body)], { objectMode: false }) } };
}

/** @param {any} NodeHttp2Handler */
function hookAWS(NodeHttp2Handler) {
  wrapMethod(NodeHttp2Handler.prototype, "handle", (send, [request]) => {
    const attempt = Attempt.begin("@smithy/node-http-handler", () => {
      const { method, protocol, hostname, port, path, query, headers, body } = request;
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ""}${path}`);
      url.search = new URLSearchParams(query).toString();
      return { method, url, headers, body: typeof body === "string" || body instanceof Uint8Array ? body : undefined };
    });
    if (!attempt) return send();
    const sendUnless = (/** @type {import("./gate.js").Refusal | undefined} */ refusal) => (refusal ? awsAnswerOf(refusal) : send());
    return (attempt.mustAsk ? attempt.ask().then(sendUnless) : send()).then((/** @type {any} */ answer) => {
      safely("@smithy/node-http-handler", () => {
        attempt.respond(answer.response.statusCode, answer.response.headers, false);
        if (!attempt.isOver) watchBody(answer.response.body, attempt);
      });
      return answer;
    }, (/** @type {unknown} */ error) => {
      attempt.fail(error);
      throw error;
    });
  });
}

module.exports = { hookHTTP, hookAWS };
