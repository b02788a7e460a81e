// Runs, invocations and tool calls: the work that has a beginning and an end, and holds requests.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const { Run, runOfToolWork } = require("./conversation.js");
const exporter = require("./exporter.js");
const flow = require("./flow.js");
const { fingerprint } = require("./ids.js");
const { Span, failureOf, now } = require("./span.js");
const stack = require("./stack.js");

const TEXT_LIMIT = 64 << 10;
const TRACES_KEPT = 1000;
const OTEL_CLIENT = 2;

/** @typedef {import("./exporter.js").Attributes} Attributes */
/**
 * @typedef {object} Scope
 * @property {stack.Frame[]} frames
 * @property {{run?: Run}} shared The run of all that is within the outermost scope. A stream learns it at its first request.
 * @property {Span} [span]
 * @property {string} [userSpanId] The user's own span that was current when this began.
 * @property {Span[]} [runs] The spans of the runs around it, which name its task.
 * @property {Attributes} [labels] Those of an explicit run.
 */

/** @type {AsyncLocalStorage<Scope>} */
const scopes = new AsyncLocalStorage();
/** @type {Map<string, Run>} */
const userTraces = new Map();

/** @returns {{traceId: string, spanId: string} | undefined} The user's current OpenTelemetry span. */
function userSpan() {
  const api = Reflect.get(globalThis, Symbol.for("opentelemetry.js.api.1"));
  const span = api?.context?.active().getValue(Symbol.for("OpenTelemetry Context Key SPAN"));
  // A lone model span is a trace of its own. With no server to meet it in, it would only split the conversation.
  const isLone = span?.kind === OTEL_CLIENT && !span.parentSpanContext && !span.parentSpanId;
  const context = isLone && !exporter.hasServer ? undefined : span?.spanContext();
  return /[^0]/.test(context?.traceId ?? "") ? context : undefined;
}

/**
 * Says where a span that begins now belongs.
 * @returns {{scope?: Scope, run?: Run, spanId?: string}}
 */
function locate() {
  const [scope, user] = [scopes.getStore(), userSpan()];
  const run = scope?.shared.run;
  if (!user || (run && user.spanId === scope?.userSpanId)) return { scope, run, spanId: scope?.span?.spanId };
  if (run?.traceId === user.traceId) return { scope, run, spanId: user.spanId };
  let borrowed = userTraces.get(user.traceId);
  if (!borrowed) {
    userTraces.set(user.traceId, (borrowed = new Run(user).withSpan("trace", scope?.labels)));
    if (userTraces.size > TRACES_KEPT) userTraces.delete(userTraces.keys().next().value ?? "");
  }
  return { scope, run: borrowed, spanId: user.spanId };
}

/** @param {Scope} [scope] */
const framesIn = (scope) => flow.withSurvivors(stack.within(scope?.frames ?? [], stack.capture()));

/**
 * Calls work in a scope, and tells `ended` how that went. What work returns or throws is passed on.
 * @template T
 * @param {() => {scope: Scope, ended?: (failed: boolean, outcome: any) => void}} begin
 * @param {() => T} work
 * @returns {T}
 */
function enter(begin, work) {
  const begun = exporter.safely("scopes", begin);
  if (!begun) return work();
  const { scope, ended } = begun;
  if (!ended) return scopes.run(scope, work);
  /** @type {(failed: boolean, outcome: any) => any} */
  const settle = (failed, outcome) => {
    exporter.safely("scopes", () => ended(failed, outcome));
    if (failed) throw outcome;
    return outcome;
  };
  /** @type {any} */
  let result;
  try {
    result = scopes.run(scope, work);
  } catch (error) {
    return settle(true, error);
  }
  if (result?.[Symbol.toStringTag] === "AsyncGenerator") return /** @type {T} */ (iterate(scope, result, settle));
  if (!(result instanceof Promise)) return settle(false, result);
  const settled = result.then(settle.bind(null, false), settle.bind(null, true));
  // The new promise stands in for the first, so that an unhandled rejection stays one.
  if (result.constructor === Promise) return /** @type {T} */ (settled);
  // A subclass has methods that its caller may need, as that of the OpenAI SDK does.
  settled.catch(() => {});
  return /** @type {T} */ (result);
}

/**
 * Keeps each step of a generator in its scope. Its last value is its outcome.
 * @param {Scope} scope
 * @param {AsyncGenerator} generator
 * @param {(failed: boolean, outcome: any) => any} settle
 */
async function* iterate(scope, generator, settle) {
  /** @type {any} */
  let last;
  /** @type {(method: "next" | "return" | "throw") => (value?: any) => Promise<IteratorResult<unknown>>} */
  const step = (method) => (value) => scopes.run(scope, async () => {
    const next = await generator[method](value);
    if (!next.done) last = next.value;
    return next;
  });
  let failed = false;
  try {
    return yield* { [Symbol.asyncIterator]: () => ({ next: step("next"), return: step("return"), throw: step("throw") }) };
  } catch (error) {
    [failed, last] = [true, error];
  } finally {
    settle(failed, last);
  }
}

/**
 * Opens a span, and returns its scope and the function that ends it.
 * @param {string} name
 * @param {Attributes} attributes
 * @param {ReturnType<typeof locate> & {run: Run}} place
 */
function openSpan(name, attributes, { scope: outer, run, spanId }) {
  const frames = framesIn(outer);
  const span = new Span(name, { traceId: run.traceId, spanId }, { ...attributes, "retrylens.frames": stack.encode(frames) }).open();
  /** @type {Scope} */
  const scope = { frames, shared: { run }, span, userSpanId: userSpan()?.spanId, labels: outer?.labels, runs: outer?.runs };
  /** @param {import("./span.js").Failure} [failure] */
  const end = (failure) => {
    span.end(failure);
    flow.resume(run, failure && frames);
  };
  return { scope, span, end };
}

/**
 * @param {Span} span
 * @param {any} error
 */
function failureUnlessSteering(span, error) {
  if (error?.is_bubble_up !== true) return failureOf(error);
  span.attributes["error.type"] = error.name; // LangGraph's interrupt, or a command for the graph above.
  return undefined;
}

/** @param {unknown} value */
function textOf(value) {
  try {
    return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
  } catch {
    return ""; // It has a cycle or a BigInt.
  }
}

/**
 * Reports one run of a tool.
 * @template T
 * @param {() => {name: string, id?: string, input: unknown, mcp?: "local" | "remote"}} describe
 * @param {() => T} work
 */
function toolCall(describe, work) {
  return enter(() => {
    const { name, id, input, mcp } = describe();
    const place = locate();
    const run = place.run ?? runOfToolWork(() => textOf(input)) ?? new Run();
    const { scope, span, end } = openSpan(`execute_tool ${name}`, {
      "retrylens.hook": "tool",
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": id,
      "gen_ai.tool.call.arguments": textOf(input).slice(0, TEXT_LIMIT),
      "mcp.method.name": mcp && "tools/call",
    }, { ...place, run, spanId: place.spanId ?? run.spanId });
    // The requests of a client span only carry the call. With a server in this process, they are the tool's own.
    span.isClient = mcp === "remote";
    return {
      scope,
      ended(failed, outcome) {
        const result = failed ? "" : textOf(outcome);
        span.attributes["gen_ai.tool.call.result"] = result.slice(0, TEXT_LIMIT);
        if (result.length > TEXT_LIMIT) span.attributes["retrylens.result.hash"] = fingerprint(result);
        end(failed ? failureUnlessSteering(span, outcome) : undefined);
        run.touch(now(), run.failure);
      },
    };
  }, work);
}

/**
 * @param {string} name
 * @param {Attributes} attributes
 * @param {ReturnType<typeof locate> & {run: Run}} place
 */
function openRun(name, attributes, place) {
  const { run } = place;
  const { scope, span, end } = openSpan(name, { "retrylens.hook": "run", ...attributes }, place);
  scope.runs = [...(scope.runs ?? []), span];
  if (!place.spanId) run.spanId = span.spanId;
  run.busy++;
  /** @type {(failed: boolean, outcome: any) => void} */
  const ended = (failed, outcome) => {
    const failure = failed ? failureUnlessSteering(span, outcome) : undefined;
    end(failure);
    run.busy--;
    run.touch(now(), failure);
    if (run.busy === 0) run.send();
  };
  return { scope, ended };
}

/**
 * Reports a framework's invocation. The outermost is a run, unless it repeats or carries on the caller's last.
 * @template T
 * @param {() => {name: string, input: unknown, conversation?: string, continues?: boolean}} describe
 * @param {() => T} work
 */
function invocation(describe, work) {
  return enter(() => {
    const { name, input, conversation, continues } = describe();
    const place = locate();
    let { run } = place;
    if (!run) {
      const [before, hash] = [flow.currentRun(), fingerprint(name, textOf(input))];
      const joins = before?.busy === 0 && (before.input === hash || (continues && before.waiting.size > 0));
      run = joins ? before : new Run();
      run.input = hash;
    }
    return openRun(name, { "retrylens.run.source": "framework", "gen_ai.conversation.id": conversation }, { ...place, run });
  }, work);
}

/**
 * Reports one delivery of a queue's job. The id is the one that its deliveries share.
 * @template T
 * @param {() => {queue: string, name: string, id: string, delivery: number}} describe
 * @param {() => T} work
 */
function job(describe, work) {
  return enter(() => {
    const { queue, name, id, delivery } = describe();
    return openRun(name, {
      "retrylens.run.source": "queue", "retrylens.task.id": id, "retrylens.delivery": delivery, "messaging.system": queue, "messaging.message.id": id,
    }, ownPlace());
  }, work);
}

/** Says where a run goes that is one by itself: in the user's trace if there is one, and else in a new one. */
function ownPlace() {
  const place = userSpan() ? locate() : { scope: scopes.getStore() };
  return { ...place, run: place.run ?? new Run() };
}

/**
 * Keeps the callers of work, and its requests in one run, where its end cannot be seen or it is no run by itself.
 * @template T
 * @param {() => T} work
 */
function together(work) {
  return enter(() => {
    const outer = scopes.getStore();
    return { scope: { shared: {}, userSpanId: userSpan()?.spanId, ...outer, frames: framesIn(outer) } };
  }, work);
}

/**
 * @template T
 * @param {string} name
 * @param {{task?: string, labels?: Record<string, string | number | boolean>}} options
 * @param {() => T} work
 * @returns {T}
 */
function explicitRun(name, { task, labels: given }, work) {
  /** @type {any} */
  const result = enter(() => {
    /** @type {Attributes} */
    const labels = { "retrylens.task.id": task };
    for (const [key, value] of Object.entries(given ?? {})) labels[`retrylens.label.${key}`] = String(value);
    const opened = openRun(String(name), { "retrylens.run.source": "explicit", ...labels }, ownPlace());
    opened.scope.labels = labels;
    return opened;
  }, work);
  // Lambda freezes the process as soon as its handler has answered.
  return process.env.AWS_LAMBDA_FUNCTION_NAME && result?.constructor === Promise ? /** @type {T} */ (result.finally(exporter.flush)) : result;
}

module.exports = { locate, framesIn, toolCall, invocation, job, together, explicitRun };
