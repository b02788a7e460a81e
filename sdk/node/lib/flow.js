// Follows control from the end of one request to the start of the next.
//
// AsyncLocalStorage flows only into what a function calls, never back to its caller. So the last
// answer stays current for the rest of its turn of the event loop, and passes to the timers that
// are set in it. JavaScript cannot tell one invocation of a function from another either. So after
// a failure, each function that resumes is noted: the outermost is the one that tries again.
"use strict";

const { AsyncResource, createHook, executionAsyncResource } = require("node:async_hooks");
const stack = require("./stack.js");

/** A failure that nobody retries stops costing time after this many steps. */
const MOST_STEPS = 500;
/** A socket outlives the work that opened it, so only these carry a flow. */
const CARRIERS = new Set(["Timeout", "Immediate", "TickObject", "FSREQCALLBACK", "FSREQPROMISE"]);

/**
 * @typedef {object} Trail
 * @property {stack.Frame[]} frames The stack of the try that failed.
 * @property {number} resumed The position of the outermost of them that has run since.
 * @property {number} steps
 *
 * @typedef {{run: import("./conversation.js").Run, trail?: Trail}} Flow
 */

/** @type {Flow | undefined} */
let current;
/** @type {WeakMap<object, Flow>} */
const carried = new WeakMap();
let isNewStep = false;

const hook = createHook({
  init(_id, type, _trigger, resource) {
    if (current === undefined) return;
    if (type !== "PROMISE") {
      if (CARRIERS.has(type)) carried.set(resource, current);
    } else if (isNewStep && current.trail) {
      isNewStep = false;
      try {
        noteStep(current, current.trail);
      } catch {
        current.trail = undefined; // An exception here would end the process.
      }
    }
  },
  before() {
    isNewStep = true;
    const resource = executionAsyncResource();
    if (resource instanceof Promise || resource instanceof AsyncResource) return;
    // A tick, which has a callback, is part of the same turn of the event loop.
    current = carried.get(resource) ?? (Object.hasOwn(resource, "callback") ? current : undefined);
  },
});

/**
 * Finds a frame of one stack in another, where its function may stand more than once.
 * @param {stack.Frame[]} from
 * @param {number} at
 * @param {stack.Frame[]} other
 */
function counterpart(from, at, other) {
  const { id } = from[at];
  const repeats = from.slice(0, at).filter((frame) => frame.id === id).length;
  const positions = other.flatMap((frame, i) => (frame.id === id ? [i] : []));
  return positions[Math.min(repeats, positions.length - 1)] ?? -1;
}

/**
 * @param {Flow} flow
 * @param {Trail} trail
 */
function noteStep(flow, trail) {
  if (++trail.steps > MOST_STEPS) {
    flow.trail = undefined;
    return;
  }
  const frames = stack.capture();
  const running = frames.findIndex((frame) => !frame.awaits);
  const at = running < 0 ? -1 : counterpart(frames, running, trail.frames);
  if (at >= 0) trail.resumed = Math.min(trail.resumed, at);
}

let isEnabled = false;

/**
 * Says that what runs next is a reaction to something that ended in a run.
 * @param {import("./conversation.js").Run} run
 * @param {stack.Frame[]} [failed] Its stack, if it failed.
 */
function resume(run, failed) {
  if (!isEnabled) isEnabled = Boolean(hook.enable());
  current = { run, trail: failed && { frames: failed, resumed: Infinity, steps: 0 } };
  isNewStep = false;
}

const currentRun = () => current?.run;

/**
 * Gives a new try's stack the invocations that it shares with the try that failed.
 * @param {stack.Frame[]} frames
 */
function withSurvivors(frames) {
  const trail = current?.trail;
  if (!current || !trail || trail.resumed === Infinity) return frames;
  const at = counterpart(trail.frames, trail.resumed, frames);
  if (at < 0) return frames;
  // It may only be a log line's request, so the trail stays for the try that follows that.
  const isSameWork = frames.some((frame) => frame.id === trail.frames[trail.resumed + 1]?.id) || at === frames.length - 1;
  if (isSameWork) current.trail = undefined;
  const { call } = trail.frames[trail.resumed];
  return [...trail.frames.slice(0, trail.resumed), { ...frames[at], call }, ...frames.slice(at + 1)];
}

module.exports = { resume, currentRun, withSurvivors };
