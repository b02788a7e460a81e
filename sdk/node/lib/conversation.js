// Finds the run of a request that no trace or framework places, by the conversation that it carries on.
"use strict";

const { setTimeout } = require("node:timers");
const exporter = require("./exporter.js");
const flow = require("./flow.js");
const { randomId } = require("./ids.js");
const { Span, now } = require("./span.js");

const IDLE_NS = 180_000_000_000n;
/** How soon an equal request counts as a retry, where control could not be followed to it. */
const RETRY_NS = 10_000_000_000n;
const TURNS_KEPT = 10_000;
const TURNS_SEARCHED = 256;

/**
 * A model request that has ended, and that a later one may carry on.
 * @typedef {object} Turn
 * @property {Run} run
 * @property {Pick<import("./prompt.js").Prompt, "hash" | "earlier" | "opening">} prompt
 * @property {string[]} keys
 * @property {bigint} end
 * @property {number} depth How many of the user's frames it was made under.
 * @property {boolean} failed
 * @property {string[] | undefined} awaited The values in the tool calls that it asked for, if it did.
 */

/** @type {Set<Turn>} The oldest first. */
const turns = new Set();
/** @type {Map<string, Set<Turn>>} */
const turnsByKey = new Map();
/** @type {Set<Run>} Those whose own span is out of date. */
const unsent = new Set();

class Run {
  /** @param {{traceId: string, spanId?: string}} [parent] */
  constructor(parent = { traceId: randomId(16) }) {
    this.traceId = parent.traceId;
    /** The span that takes the records which have no other parent. */
    this.spanId = parent.spanId;
    /** @type {Span | undefined} The span of a run that has no invocation to end it. */
    this.span = undefined;
    this.busy = 0;
    this.end = 0n;
    /** @type {import("./span.js").Failure | undefined} */
    this.failure = undefined;
    /** @type {Turn | undefined} */
    this.last = undefined;
    /** @type {Set<Turn>} Those that wait for a tool's reply. */
    this.waiting = new Set();
    /** @type {string | undefined} The fingerprint of the last invocation's input. */
    this.input = undefined;
  }

  /**
   * @param {string} source
   * @param {import("./exporter.js").Attributes} [attributes]
   */
  withSpan(source, attributes) {
    this.span = new Span(source, this, { "retrylens.hook": "run", "retrylens.run.source": source, ...attributes });
    this.spanId = this.span.spanId;
    return this;
  }

  /**
   * @param {bigint} end
   * @param {import("./span.js").Failure} [failure]
   */
  touch(end, failure) {
    [this.end, this.failure] = [end, failure];
    if (this.span) unsent.add(this);
    watch();
  }

  send() {
    if (unsent.delete(this)) this.span?.end(this.failure, this.end);
  }
}

/** @param {Turn} turn */
function forget(turn) {
  turns.delete(turn);
  turn.run.waiting.delete(turn);
  for (const key of turn.keys) {
    const known = turnsByKey.get(key);
    if (known?.delete(turn) && known.size === 0) turnsByKey.delete(key);
  }
}

let isWatching = false;

function watch() {
  if (isWatching) return;
  isWatching = true;
  setTimeout(() => {
    isWatching = false;
    exporter.safely("conversations", () => expire(now() - IDLE_NS));
    if (turns.size + unsent.size > 0) watch();
  }, 10_000).unref();
}

/** @param {bigint} before */
function expire(before) {
  for (const turn of turns) if (turn.end < before) forget(turn);
  for (const run of unsent) if (run.end < before && run.busy === 0) run.send();
}

exporter.lastWords.push(() => unsent.forEach((run) => run.send()));

/** @param {import("./stack.js").Frame[]} frames */
const depthOf = (frames) => frames.filter((frame) => frame.place.file).length;

/**
 * Returns the turn that a prompt extends or repeats. Of equal ones, the caller's own is preferred.
 * @param {import("./prompt.js").Prompt} prompt
 * @param {Run | undefined} own
 */
function continuedTurn(prompt, own) {
  const keys = [`answered ${prompt.earlier}`, `answered ${prompt.previousId}`, `asked ${prompt.results[0]?.id}`, `failed ${prompt.hash}`];
  const fit = (/** @type {Turn} */ turn) => 2 * keys.filter((key) => turn.keys.includes(key)).length + Number(turn.run === own);
  const recently = now() - RETRY_NS;
  let best = [own?.last, ...(own?.waiting ?? [])].find((turn) => turn && turns.has(turn) && fit(turn) > 1);
  for (const key of keys) {
    let searched = 0;
    for (const turn of turnsByKey.get(key) ?? []) {
      if (++searched > TURNS_SEARCHED) break;
      if ((!turn.failed || turn.end > recently) && (!best || fit(turn) > fit(best))) best = turn;
    }
  }
  return best;
}

/**
 * Returns the run of a model request: `placed` if there is one, else its conversation's.
 * @param {import("./prompt.js").Prompt} prompt
 * @param {import("./stack.js").Frame[]} frames
 * @param {Run} [placed]
 */
function runOfPrompt(prompt, frames, placed) {
  const own = placed ?? flow.currentRun();
  const turn = continuedTurn(prompt, own);
  if (turn && (!placed || turn.run === placed)) {
    forget(turn);
    return turn.run;
  }
  if (placed) return placed;
  const last = own?.last;
  if (own && last && last.end > now() - IDLE_NS) {
    const isSubAgent = [...own.waiting].some((asker) => depthOf(frames) > asker.depth);
    const startsOver = prompt.opening !== undefined && prompt.opening === last.prompt.opening && (last.failed || own.waiting.size > 0);
    const asksAgain = prompt.hash === last.prompt.hash || (prompt.earlier !== undefined && prompt.earlier === last.prompt.earlier);
    if (isSubAgent || (own.busy === 0 && (startsOver || asksAgain))) return own;
  }
  return new Run().withSpan("conversation");
}

/**
 * Returns the run whose tool is making a request, if any waits for one.
 * @param {() => string} sent The request's URL and body.
 */
function runOfToolWork(sent) {
  const own = flow.currentRun();
  if (own) return own.waiting.size > 0 ? own : undefined;
  // Control came by a socket, as after a database query. The request may still repeat the tool's arguments.
  let text;
  let searched = 0;
  for (const run of unsent) {
    if (++searched > TURNS_SEARCHED) break;
    for (const turn of run.waiting) {
      const request = (text ??= sent());
      if (turn.awaited?.some((value) => request.includes(value))) return run;
    }
  }
  return undefined;
}

/**
 * Notes how a model request ended.
 * @param {Run} run
 * @param {import("./prompt.js").Prompt} prompt
 * @param {{frames: import("./stack.js").Frame[], end: bigint, failure?: import("./span.js").Failure, answer?: import("./answer.js").Answer}} ended
 */
function noteTurn(run, { hash, earlier, opening }, { frames, end, failure, answer }) {
  const calls = failure ? [] : (answer?.toolCalls() ?? []);
  const ids = [hash, answer?.id].filter(Boolean).map((id) => `answered ${id}`);
  /** @type {Turn} */
  const turn = {
    run, end, prompt: { hash, earlier, opening }, depth: depthOf(frames), failed: failure !== undefined,
    keys: failure ? [`failed ${hash}`] : [...ids, ...calls.flatMap((call) => (call.id ? [`asked ${call.id}`] : []))],
    awaited: calls.length > 0 ? calls.flatMap((call) => identifiers(call.arguments)) : undefined,
  };
  turns.add(turn);
  for (const key of turn.keys) turnsByKey.set(key, (turnsByKey.get(key) ?? new Set()).add(turn));
  if (turn.awaited) run.waiting.add(turn);
  for (const oldest of turns) {
    if (turns.size <= TURNS_KEPT) break;
    forget(oldest);
    oldest.run.send();
  }
  run.last = turn;
  run.touch(end, failure);
  if (!failure && !turn.awaited && run.busy === 0) run.send();
}

/**
 * Returns the values that name one thing, such as an order number or an address.
 * @param {unknown} toolArguments
 */
function identifiers(toolArguments) {
  const text = typeof toolArguments === "string" ? toolArguments : JSON.stringify(toolArguments ?? "");
  return (text.slice(0, 2048).match(/[\w.@-]{4,}/g) ?? []).filter((word) => /[\d@]/.test(word)).slice(0, 8);
}

exports.Run = Run;
exports.runOfPrompt = runOfPrompt;
exports.runOfToolWork = runOfToolWork;
exports.noteTurn = noteTurn;
