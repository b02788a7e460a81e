"use strict";

const { setTimeout } = require("node:timers");
const exporter = require("./exporter.js");
const { randomId } = require("./ids.js");

const INTERNAL = 1;
const CLIENT = 3;
const OPEN_AFTER_MS = 400;
const MESSAGE_LIMIT = 2048;

const wallClock = Date.now;
const steadyClock = process.hrtime.bigint;
let offset = 0n;

/** Returns Unix nanoseconds, finer than Date's. */
function now() {
  const [steady, wall] = [steadyClock(), BigInt(wallClock()) * 1_000_000n];
  // The steady clock stops while a machine sleeps.
  if (Math.abs(Number(wall - steady - offset)) > 1e9) offset = wall - steady;
  return steady + offset;
}

/** @typedef {{type: string, message: string}} Failure */

/**
 * @param {any} error
 * @returns {Failure}
 */
function failureOf(error) {
  if (!(error instanceof Object)) return { type: "Error", message: String(error) };
  // fetch says only "fetch failed", and gives the reason as its cause.
  const causes = [error, error.cause, error.cause?.cause].filter((cause) => cause instanceof Object);
  const words = causes.flatMap((cause) => [cause.message, cause.code]).filter((word) => word && typeof word === "string");
  const name = error.name && error.name !== "Error" ? error.name : error.constructor?.name;
  const timedOut = causes.some((cause) => cause.name === "TimeoutError");
  return { type: name === "AbortError" && !timedOut ? "cancelled" : String(name), message: [...new Set(words)].join(": ") };
}

/** @type {Set<Span>} The open spans of which the relay has no copy yet. */
const young = new Set();
let isWatching = false;

function watchYoung() {
  if (isWatching || young.size === 0) return;
  isWatching = true;
  setTimeout(() => {
    isWatching = false;
    sendOpen(now() - BigInt(OPEN_AFTER_MS * 1e6));
    watchYoung();
  }, OPEN_AFTER_MS / 2).unref();
}

/** @param {bigint} startedBy */
function sendOpen(startedBy) {
  for (const span of young) {
    if (span.start > startedBy) return;
    exporter.safely("spans", () => span.sendOpen());
  }
}

exporter.lastWords.push(() => sendOpen(now()));

class Span {
  /**
   * @param {string} name
   * @param {{traceId: string, spanId?: string}} parent
   * @param {import("./exporter.js").Attributes} attributes
   */
  constructor(name, parent, attributes, start = now()) {
    this.name = name;
    this.traceId = parent.traceId;
    this.parentId = parent.spanId;
    this.spanId = randomId(8);
    this.attributes = attributes;
    this.start = start;
    this.wasSentOpen = false;
    this.isClient = attributes["retrylens.hook"] === "request";
  }

  /** Has the relay told of the span if it lasts, so that it outlives its process. */
  open() {
    if (exporter.hasRelay) young.add(this);
    exporter.openLastLine();
    watchYoung();
    return this;
  }

  /** @param {import("./exporter.js").Attributes} [more] */
  asOpen(more) {
    return this.encode(this.start, undefined, { "retrylens.open": true, ...more });
  }

  sendOpen() {
    young.delete(this);
    this.wasSentOpen = true;
    exporter.enqueue(this.asOpen());
  }

  /** @param {Failure} [failure] */
  end(failure, at = now()) {
    young.delete(this);
    exporter.enqueue(this.encode(at, failure, failure && { "error.type": failure.type }));
  }

  /**
   * @param {bigint} end
   * @param {Failure | undefined} failure
   * @param {import("./exporter.js").Attributes} [more]
   */
  encode(end, failure, more) {
    return JSON.stringify({
      traceId: this.traceId,
      spanId: this.spanId,
      parentSpanId: this.parentId,
      name: this.name,
      kind: this.isClient ? CLIENT : INTERNAL,
      startTimeUnixNano: String(this.start),
      endTimeUnixNano: String(end),
      attributes: exporter.encodeAttributes({ ...this.attributes, ...more }),
      status: failure && { code: 2, message: failure.message.slice(0, MESSAGE_LIMIT) },
    });
  }
}

exports.Span = Span;
exports.failureOf = failureOf;
exports.now = now;
