// Keeps the hooks from a child that could not read them, since Node dies of such a --require.
"use strict";

const childProcess = require("node:child_process");
const { existsSync } = require("node:fs");
const { markBlind, safely } = require("./exporter.js");
const { wrapMethod } = require("./wrap.js");

/** These are the rule of internal/capture/environment.go. */
const OPTION = /--require ("(?:[^"\\]|\\.)*retrylens-hooks-(?:[^"\\]|\\.)*")/;
const SANDBOX = /--allow-fs-read|node(\s+-\S+)*\s+--(experimental-)?permission\b/;
const ALLOWED = /retrylens-hooks-|--allow-fs-read=\*/;

/**
 * Returns the NODE_OPTIONS that a command should get in the place of these, if any.
 * @param {unknown[]} words
 * @param {string} options
 */
function saferOptions(words, options = "") {
  const [option, file] = OPTION.exec(options) ?? [];
  if (!option) return undefined;
  const others = options.replace(option, "").trim();
  const line = `${words.join(" ")} node ${others}`;
  const isSandboxed = SANDBOX.test(line) && !ALLOWED.test(line);
  if (isSandboxed) markBlind("node --permission");
  return isSandboxed || !existsSync(JSON.parse(file)) ? others : undefined;
}

/** @param {{args?: string[], envPairs?: string[]}} plan */
function saferPlan(plan) {
  const { args = [], envPairs = [] } = plan;
  const at = envPairs.findIndex((pair) => pair.startsWith("NODE_OPTIONS="));
  const options = saferOptions(args, envPairs[at]?.slice("NODE_OPTIONS=".length));
  return options === undefined ? undefined : [{ ...plan, envPairs: envPairs.with(at, `NODE_OPTIONS=${options}`) }];
}

/** @param {any[]} given A command, and then its arguments, its options or both. */
function saferCall([command, ...rest]) {
  const args = rest.filter(Array.isArray);
  const settings = rest.find((value) => value instanceof Object && !Array.isArray(value));
  const env = settings?.env ?? process.env;
  const options = saferOptions([command, ...args.flat()], env.NODE_OPTIONS);
  return options === undefined ? undefined : [command, ...args, { ...settings, env: { ...env, NODE_OPTIONS: options } }];
}

function hookChildren() {
  wrapMethod(childProcess.ChildProcess.prototype, "spawn", (spawn, [plan]) => spawn(safely("node:child_process", () => saferPlan(plan))));
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    wrapMethod(childProcess, name, (spawn, given) => spawn(safely("node:child_process", () => saferCall(given))));
  }
}

module.exports = { hookChildren };
