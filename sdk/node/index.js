// Importing this package loads the hooks. Under `retrylens run` it uses those that are loaded already.
"use strict";

require("./register.js");

/** @type {import("./lib/install.js").Hooks | undefined} */
const hooks = Reflect.get(globalThis, Symbol.for("retrylens.hooks"));

/**
 * @typedef {object} RunOptions
 * @property {string} [task] An id that the runs of one job share.
 * @property {Record<string, string | number | boolean>} [labels]
 */

/**
 * Makes one run of all that work does, and returns what it returns.
 * @template T
 * @param {string} name
 * @param {RunOptions | (() => T)} options
 * @param {() => T} [work] It can stand in the place of the options.
 * @returns {T}
 */
function run(name, options, work) {
  if (typeof options === "function") return run(name, {}, options);
  if (typeof work !== "function") throw new TypeError("retrylens.run needs a function to run");
  return hooks ? hooks.run(name, options ?? {}, work) : work();
}

/**
 * Sends what is waiting, for a host that freezes the process between calls. It takes at most two seconds, and never rejects.
 * @returns {Promise<void>}
 */
async function flush() {
  await hooks?.flush();
}

module.exports = { run, flush };
