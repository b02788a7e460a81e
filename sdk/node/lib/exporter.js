// Sends spans as OTLP/HTTP JSON. It never keeps the process alive, and never makes the program wait until it exits.
"use strict";

const path = require("node:path");
const { randomId } = require("./ids.js");

// These are taken before a test's fake timers or an instrumentation can replace them.
const { setTimeout } = require("node:timers");
const { request: httpRequest, Agent } = require("node:http");
const { connect } = require("node:net");

const QUEUE_BYTES = 8 << 20;
const GATHER_MS = 250;
const RETRY_MS = 500;
const TIMEOUT_MS = 2000;
/** On a busy machine a process can take seconds to start. It keeps to TIMEOUT_MS from there on. */
const LAST_BATCH_MS = 20_000;

const { env } = process;
const relay = env.RETRYLENS_RELAY;
const server = env.RETRYLENS_SERVER;
const address = `${(relay || server || "").replace(/(\/v1\/traces)?\/*$/, "")}/v1/traces`;
/** @type {Record<string, string>} */
const headers = { "content-type": "application/json" };
if (!relay && env.RETRYLENS_INGEST_TOKEN) headers.authorization = `Bearer ${env.RETRYLENS_INGEST_TOKEN}`;
const root = env.RETRYLENS_ROOT || process.cwd();

/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * Encoded spans, the oldest first, with those that are being sent.
 * @type {string[]}
 */
const queue = [];
let queuedBytes = 0;
let dropped = 0;
/** @type {Set<string>} */
const blind = new Set();
let hasNews = false;
let isScheduled = false;
/** @type {Promise<void> | undefined} */
let sending;
/** @type {Attributes | undefined} */
let resource;
/** @type {import("node:http").Agent | undefined} */
let agent;
/** @type {import("node:net").Socket | undefined} */
let lastLine;
/** @type {(() => void)[]} */
const lastWords = [];

/** @param {Attributes} attributes */
function encodeAttributes(attributes) {
  const encoded = [];
  for (const key in attributes) {
    const value = attributes[key];
    if (value === undefined || value === "") continue;
    if (typeof value === "boolean") encoded.push({ key, value: { boolValue: value } });
    else encoded.push({ key, value: Number.isSafeInteger(value) ? { intValue: value } : { stringValue: String(value) } });
  }
  return encoded;
}

function describeProcess() {
  /** @type {Attributes} */
  const declared = {};
  for (const pair of (env.OTEL_RESOURCE_ATTRIBUTES ?? "").split(",")) {
    const at = pair.indexOf("=");
    if (at > 0) declared[pair.slice(0, at).trim()] = require("node:querystring").unescape(pair.slice(at + 1).trim());
  }
  return {
    ...declared,
    "service.name": env.RETRYLENS_SERVICE || env.OTEL_SERVICE_NAME || declared["service.name"] || env.AWS_LAMBDA_FUNCTION_NAME || path.basename(root),
    "service.instance.id": randomId(8),
    "telemetry.sdk.language": "nodejs",
    "process.pid": process.pid,
  };
}

/**
 * @param {string[]} spans
 * @param {number} [lost]
 */
function encodeBatch(spans, lost = dropped) {
  resource ??= describeProcess();
  const attributes = encodeAttributes({ ...resource, "retrylens.dropped": lost || undefined, "retrylens.blind": [...blind].join(",") });
  const now = `${Date.now()}000000`;
  const listed = spans.join(",") ||
    JSON.stringify({ traceId: randomId(16), spanId: randomId(8), name: "retrylens.notice", startTimeUnixNano: now, endTimeUnixNano: now });
  return `{"resourceSpans":[{"resource":${JSON.stringify({ attributes })},` +
    `"scopeSpans":[{"scope":{"name":"retrylens.hooks"},"spans":[${listed}]}]}]}`;
}

/** @param {string} encoded A span in OTLP's JSON. */
function enqueue(encoded) {
  if (queuedBytes + encoded.length > QUEUE_BYTES) {
    dropped++;
    hasNews = true;
  } else {
    queue.push(encoded);
    queuedBytes += encoded.length;
  }
  schedule(GATHER_MS);
}

/** @param {number} delay */
function schedule(delay) {
  if (isScheduled) return;
  isScheduled = true;
  setTimeout(() => {
    isScheduled = false;
    if (!sending) void send();
  }, delay).unref();
}

function send() {
  if (queue.length === 0 && !hasNews) return Promise.resolve();
  const [count, told, known] = [queue.length, dropped, blind.size];
  sending = post(encodeBatch(queue)).catch(() => 0).then((status) => {
    sending = undefined;
    if (status === 0 || status === 429 || status >= 500) return schedule(RETRY_MS);
    for (const span of queue.splice(0, count)) queuedBytes -= span.length;
    const accepted = status < 300;
    dropped += accepted ? -told : count;
    hasNews = accepted && (dropped > 0 || blind.size > known);
    if (queue.length > 0 || hasNews) schedule(GATHER_MS);
  });
  return sending;
}

const ownAgent = () => (agent ??= new (address.startsWith("https:") ? require("node:https").Agent : Agent)({ keepAlive: true }));

/**
 * @param {string} body
 * @returns {Promise<number>} The answer's status.
 */
function post(body) {
  return new Promise((resolve, reject) => {
    const request = httpRequest(address, { method: "POST", headers, agent: ownAgent(), timeout: TIMEOUT_MS }, (response) => {
      response.on("error", () => {}).resume();
      resolve(response.statusCode ?? 0);
    });
    request.on("socket", (socket) => socket.unref()).on("timeout", () => request.destroy()).on("error", reject).end(body);
  });
}

/**
 * Posts spans to another path of the relay, for a caller that waits for the answer's text.
 * @param {string} route
 * @param {string[]} spans
 * @param {{timeout: number, signal?: AbortSignal}} limits
 * @returns {Promise<string>}
 */
function consult(route, spans, limits) {
  return new Promise((resolve, reject) => {
    const request = httpRequest(relay + route, { method: "POST", headers, agent: ownAgent(), ...limits }, (response) => {
      let text = "";
      response.setEncoding("utf8").on("data", (part) => (text += part)).on("end", () => resolve(text)).on("error", reject);
    });
    request.on("timeout", () => request.destroy()).on("error", reject).end(encodeBatch(spans, 0));
  });
}

/** @param {{agent?: unknown}} request */
function isOwnRequest(request) {
  return agent !== undefined && request.agent === agent;
}

async function flush() {
  if (!sending && queue.length === 0 && !hasNews) return;
  /** @type {NodeJS.Timeout | undefined} */
  let timer;
  // The timer also keeps the process alive for the caller.
  const deadline = new Promise((resolve) => (timer = setTimeout(resolve, TIMEOUT_MS)));
  await Promise.race([deadline, Promise.resolve(sending).then(() => sending ?? send()).catch(() => {})]);
  clearTimeout(timer);
}

/** Connects to the relay ahead of the exit, when there is no time to. */
function openLastLine() {
  if (!relay || lastLine) return;
  const { hostname, port } = new URL(relay);
  lastLine = connect(Number(port), hostname).on("error", () => {}).unref();
}

/**
 * Reports whether the system took the whole batch at once.
 * @param {string} batch
 */
function writeToLastLine(batch) {
  if (!lastLine || lastLine.connecting || lastLine.destroyed) return false;
  const { host, pathname } = new URL(address);
  lastLine.write(`POST ${pathname} HTTP/1.1\r\nHost: ${host}\r\nContent-Length: ${Buffer.byteLength(batch)}\r\n\r\n${batch}`);
  return lastLine.writableLength === 0;
}

// Nothing asynchronous runs after `exit`, so what the open connection cannot take, another process
// posts. A handler for `beforeExit` or for a signal would change what the program's own handlers see.
function sendLastBatch() {
  for (const speak of lastWords) safely("exit", speak);
  if (queue.length === 0 && !hasNews) return;
  const batch = encodeBatch(queue);
  // In Electron or a single executable, execPath would start the program again.
  if (writeToLastLine(batch) || !/^node/.test(path.basename(process.execPath))) return;
  require("node:child_process").spawnSync(process.execPath, [path.join(__dirname, "..", "post.js")], {
    input: `${JSON.stringify({ address, headers, timeout: TIMEOUT_MS })}\n${batch}`,
    env: { ...env, NODE_OPTIONS: "", NODE_V8_COVERAGE: "" },
    stdio: ["pipe", "ignore", "ignore"],
    timeout: LAST_BATCH_MS,
    killSignal: "SIGKILL",
    windowsHide: true,
  });
}

/** @param {string} library One that a hook could not watch. */
function markBlind(library) {
  if (blind.has(library)) return;
  blind.add(library);
  hasNews = true;
  schedule(GATHER_MS);
}

/**
 * Runs the hooks' own code. A fault in it marks the runs blind, and never reaches the program.
 * @template T
 * @param {string} library
 * @param {() => T} work
 */
function safely(library, work) {
  try {
    return work();
  } catch {
    markBlind(library);
    return undefined;
  }
}

const isConfigured = Boolean(relay || server);
if (isConfigured) process.on("exit", () => safely("exit", sendLastBatch));

module.exports = {
  isConfigured, root, hasRelay: Boolean(relay), hasServer: Boolean(server), lastWords,
  encodeAttributes, enqueue, flush, consult, openLastLine, isOwnRequest, markBlind, safely,
};
