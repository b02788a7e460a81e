"use strict";

const exporter = require("./exporter.js");

/** @typedef {{run: typeof import("./scope.js").explicitRun, flush: () => Promise<void>}} Hooks */

const installed = Symbol.for("retrylens.hooks");

if (exporter.isConfigured && !(installed in globalThis)) {
  /** @type {Hooks} */
  const hooks = { run: require("./scope.js").explicitRun, flush: exporter.flush };
  Object.defineProperty(globalThis, installed, { value: hooks });
  exporter.safely("fetch", require("./fetch.js").hookGlobalFetch);
  exporter.safely("node:http", require("./http.js").hookHTTP);
  exporter.safely("frameworks", require("./loader.js").hookLoaders);
  if (exporter.hasRelay) exporter.safely("node:child_process", require("./children.js").hookChildren);
}
