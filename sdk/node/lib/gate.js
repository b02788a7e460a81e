// Asks the relay whether a model request may be sent. The relay decides, and any fault here means yes.
"use strict";

const { existsSync } = require("node:fs");
const exporter = require("./exporter.js");

/** The relay holds a request for up to five seconds, while others have reserved the rest of a budget. */
const PATIENCE_MS = 8000;

const allClear = exporter.hasRelay ? process.env.RETRYLENS_ALL_CLEAR : undefined;

/**
 * @typedef {{status: number, headers: Record<string, string>, body: string}} Refusal
 * @typedef {{attributes?: Record<string, string>, refusal?: Refusal}} Decision
 */

/** The relay keeps that file for as long as no limit or stop is in force. */
function mustAsk() {
  try {
    return Boolean(allClear) && !existsSync(allClear ?? "");
  } catch {
    return true; // The permission model hides it.
  }
}

/**
 * Never rejects.
 * @param {string[]} spans The runs around the request, and then the request.
 * @param {AbortSignal | null} [signal]
 * @returns {Promise<Decision>}
 */
async function ask(spans, signal) {
  try {
    return JSON.parse(await exporter.consult("/v1/ask", spans, { timeout: PATIENCE_MS, signal: signal ?? undefined }));
  } catch {
    return {};
  }
}

module.exports = { mustAsk, ask };
