// Reads the stack, with the async functions that await it.
"use strict";

const { findSourceMap } = require("node:module");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { root } = require("./exporter.js");

const DEEPEST = 64;
const REPORTED = 32;
const SITES_KEPT = 10_000;
const ownFolder = path.dirname(__dirname) + path.sep;

/**
 * @typedef {object} Frame
 * @property {string} id The function's place, which every invocation of it shares.
 * @property {boolean} awaits Set for a function that is suspended, not running.
 * @property {number} call
 * @property {{library?: string, file?: string, line?: number, function?: string, def?: number}} place
 */

let lastCall = 0;
/** @type {Map<string, {id: string, place: Frame["place"]}>} */
const places = new Map();

/** @param {string} name */
const asPath = (name) => (name.startsWith("file:") ? fileURLToPath(name) : name);

/**
 * @param {NodeJS.CallSite} site
 * @param {string} script
 */
function placeOf(site, script) {
  let file = asPath(script);
  // TypeScript's lines are found where Node has been given source maps, as by tsx.
  const map = /[\\/]node_modules[\\/]/.test(file) ? undefined : findSourceMap(script);
  /** @type {(line: number | null, column: number | null) => Partial<import("node:module").SourceMapping>} */
  const original = (line, column) => map?.findEntry((line ?? 1) - 1, (column ?? 1) - 1) ?? { originalLine: (line ?? 1) - 1 };
  const { originalSource, originalLine = 0 } = original(site.getLineNumber(), site.getColumnNumber());
  if (originalSource) file = asPath(originalSource);

  const library = /.*[\\/]node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/.exec(file)?.[1];
  if (library) return { library: library.replace("\\", "/") };
  const relative = path.relative(root, path.resolve(root, file));
  return {
    file: relative.startsWith("..") || path.isAbsolute(relative) ? path.basename(file) : relative.replaceAll(path.sep, "/"),
    line: originalLine + 1,
    // V8 makes up a dotted name for an anonymous function, from whatever stands near it.
    function: site.getFunctionName()?.replace(/.*\..*/, "") || undefined,
    def: (original(site.getEnclosingLineNumber(), site.getEnclosingColumnNumber()).originalLine ?? 0) + 1,
  };
}

function callSites() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  try {
    Error.prepareStackTrace = (_, sites) => sites;
    Error.stackTraceLimit = DEEPEST;
    /** @type {{stack?: NodeJS.CallSite[]}} */
    const holder = {};
    Error.captureStackTrace(holder, callSites);
    return Array.isArray(holder.stack) ? holder.stack : [];
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Returns the script that called the hooks. */
const nearestCaller = () => callSites().map((site) => site.getFileName()).find((script) => script && !script.startsWith(ownFolder));

/** Returns the stack, outermost first, with a new number for each invocation. */
function capture() {
  /** @type {Frame[]} */
  const frames = [];
  for (const site of callSites()) {
    const script = site.getFileName();
    if (!script || script.startsWith("node:") || script.startsWith(ownFolder)) continue;
    const key = `${script}:${site.getPosition()}`;
    let known = places.get(key);
    if (known === undefined) {
      if (places.size >= SITES_KEPT) places.clear();
      places.set(key, (known = { id: `${script}:${site.getEnclosingLineNumber()}:${site.getEnclosingColumnNumber()}`, place: placeOf(site, script) }));
    }
    frames.push({ id: known.id, awaits: site.isAsync(), call: ++lastCall, place: known.place });
  }
  return frames.reverse();
}

/**
 * Joins a stack to that of the work which it is part of. A queue or a callback hides the callers.
 * @param {Frame[]} outer
 * @param {Frame[]} inner
 */
function within(outer, inner) {
  let shown = 0;
  for (const frame of outer) if (frame.id === inner[shown]?.id) shown++;
  return [...outer, ...inner.slice(shown)].slice(-2 * DEEPEST);
}

/**
 * Writes a stack as retrylens.frames.
 * @param {Frame[]} frames
 */
function encode(frames) {
  const entries = frames
    .filter(({ place }, i) => !place.library || place.library !== frames[i - 1]?.place.library)
    .map(({ call, place }) => ({ call, ...place }));
  return JSON.stringify(entries.slice(-REPORTED));
}

module.exports = { capture, nearestCaller, within, encode };
