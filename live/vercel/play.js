// `play.js MODE` plays the plots of python/plots/plot.py with Vercel's AI SDK, a JSON line in and out for each.
require("export");
if (process.argv[2] === "snippet") require("http_spans");

const readline = require("node:readline");
const { setTimeout: sleep } = require("node:timers/promises");
const { SpanStatusCode, trace } = require("@opentelemetry/api");
const { openai } = require("@ai-sdk/openai");
const { OpenTelemetry } = require("@ai-sdk/otel");
const ai = require("ai");
const { z } = require("zod");

ai.registerTelemetry(new OpenTelemetry());

/**
 * @typedef {object} Ask
 * @property {string} instructions
 * @property {string} [prompt]
 * @property {string[]} [tools]
 * @property {string} [thread]
 * @property {boolean} [stream]
 * @property {boolean} [responses]
 * @property {string} [verdict]
 * @property {string} [gated]
 * @property {boolean} [approves]
 * @property {number} [tries]
 * @property {boolean} [optional]
 * @typedef {{ steps: Ask[][], root?: boolean, task?: string, user?: string }} Job
 */

const mostTurns = 60;
const verdict = z.object({ label: z.string(), score: z.number() });

/** @type {Map<string | undefined, { messages: ai.ModelMessage[], waiting: string[] }>} */
const threads = new Map();

/**
 * @param {string} url
 * @returns {ai.ToolSet}
 */
function shop(url) {
  let rowsDone = 0;
  /** @type {(path: string, body?: object) => Promise<any>} */
  const request = async (path, body) => {
    const reply = await fetch(url + path, body && { method: "POST", body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`The shop answered status ${reply.status}`);
    return reply.json();
  };
  /** @type {(id: string) => Promise<boolean>} */
  const exported = (id) => request(`/exports/${id}`).then(Boolean, () => false);
  /** @type {(names: string[], execute: (input: Record<string, string>) => Promise<unknown>) => ai.Tool} */
  const tool = (names, execute) => ai.tool({ inputSchema: z.object(Object.fromEntries(names.map((name) => [name, z.string()]))), execute });
  return {
    get_order: tool(["order_id"], (input) => request(`/orders/${input.order_id}`)),
    search_docs: tool(["topic"], async (input) => (await request(`/docs?topic=${input.topic}`)).items),
    list_invoices: tool(["cursor"], (input) => request(`/invoices?cursor=${input.cursor}`)),
    list_notes: tool(["order_id"], async (input) => (await request(`/notes?order=${input.order_id}`)).items),
    add_note: tool(["order_id", "text"], (input) => request("/notes", { order: input.order_id, text: input.text })),
    issue_refund: tool(["order_id"], (input) => request("/refunds", { order: input.order_id })),
    check_export: tool(["export_id"], async (input) => ({ state: (await exported(input.export_id)) ? "ready" : "pending" })),
    get_progress: tool(["export_id"], async () => ({ state: "running", rows_done: (rowsDone += 5) })),
    wait_for_export: tool(["export_id"], async (input) => {
      for (let polls = 0; polls < 20; polls++) {
        if (await exported(input.export_id)) return { state: "ready" };
        await sleep(50);
      }
      throw new Error("The export is not ready.");
    }),
    research: tool(["order_id"], (input) => answer(url, { instructions: "Find the facts.", prompt: `Look into ${input.order_id}.`, tools: ["get_order"] })),
  };
}

/**
 * @param {string} url
 * @param {Ask} ask
 * @returns {Promise<string>}
 */
async function answer(url, ask) {
  const { messages: before, waiting } = threads.get(ask.thread) ?? { messages: [], waiting: [] };
  /** @type {ai.ModelMessage} */
  const said = ask.approves
    ? { role: "tool", content: waiting.map((approvalId) => ({ type: "tool-approval-response", approvalId, approved: true })) }
    : { role: "user", content: ask.prompt ?? "" };
  const request = {
    model: ask.responses ? openai.responses("gpt-4.1") : openai.chat("gpt-4.1"),
    providerOptions: { openai: { store: false } },
    instructions: ask.instructions,
    messages: [...before, said],
    tools: Object.fromEntries(Object.entries(shop(url)).filter(([name]) => ask.tools?.includes(name))),
    toolApproval: ask.gated ? { [ask.gated]: /** @type {const} */ ("user-approval") } : undefined,
    stopWhen: ai.isStepCount(mostTurns),
    output: ask.verdict ? ai.Output.object({ schema: verdict }) : undefined,
  };
  const result = ask.stream ? ai.streamText(request) : await ai.generateText(request);
  if (ask.verdict) return JSON.stringify(await result.output);
  if (ask.thread) {
    threads.set(ask.thread, {
      messages: [...request.messages, ...(await result.responseMessages)],
      waiting: (await result.content).flatMap((part) => (part.type === "tool-approval-request" ? [part.approvalId] : [])),
    });
  }
  return result.text;
}

/**
 * The SDK throws when an answer does not parse, and leaves asking again to its user.
 * @param {string} url
 * @param {Ask} ask
 * @returns {Promise<string>}
 */
async function insist(url, ask) {
  for (let tries = ask.verdict ? 3 : (ask.tries ?? 1); ; ) {
    try {
      return await answer(url, ask);
    } catch (error) {
      if (--tries > 0) continue;
      if (ask.optional) return "";
      throw error;
    }
  }
}

/**
 * @param {string} url
 * @param {Job} job
 * @returns {Promise<void>}
 */
function work(url, job) {
  const steps = async () => {
    for (const step of job.steps) await Promise.all(step.map((ask) => insist(url, ask)));
  };
  if (!job.root) return steps();
  const attributes = { "retrylens.task.id": job.task, "user.id": job.user };
  return trace.getTracer("agent").startActiveSpan("support", { attributes }, async (span) => {
    try {
      await steps();
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: String(error) });
      throw error;
    } finally {
      span.end();
    }
  });
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    /** @type {{ tools_url: string, steps: Job[][] }} */
    const plot = JSON.parse(line);
    const play = async () => {
      for (const step of plot.steps) await Promise.all(step.map((job) => work(plot.tools_url, job)));
    };
    const error = await play().then(() => "", String);
    await /** @type {any} */ (trace.getTracerProvider()).getDelegate().forceFlush();
    console.log(JSON.stringify({ error }));
  }
})();
