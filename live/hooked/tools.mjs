// The tools that every stack offers, and the HTTP clients beneath them.
import { setTimeout as sleep } from "node:timers/promises";
import Anthropic from "@anthropic-ai/sdk";
import axios from "axios";
import axiosRetry from "axios-retry";
import CircuitBreaker from "opossum";
import pRetry from "p-retry";
import { z } from "zod";

export const waits = (tries = 1) => ({ retries: tries - 1, minTimeout: 30 });

/** Starts the work again while it is slow, takes the first answer and cancels the other. */
export async function hedged(work) {
  const race = new AbortController();
  const first = work(race.signal);
  first.catch(() => {});
  await sleep(300);
  return Promise.any([first, work(race.signal)]).finally(() => race.abort());
}

/** Sends fetch's requests through axios and node:http, whose retries then sit beneath the caller's. */
function retryingFetch(scene) {
  const client = axios.create({ responseType: "text" });
  axiosRetry(client, { retries: (scene.urllib3_tries ?? 1) - 1, retryCondition: () => true, retryDelay: (tries) => 10 * tries });
  return async (url, { method, body }) => {
    const answer = await client.request({ url, method, data: body }).catch((error) => error.response ?? Promise.reject(error));
    return new Response(answer.data, answer);
  };
}

/** Returns the scene's tools as {name, schema, execute}. `ask` starts another agent with the tools that it is given. */
export function offered(scene, ask) {
  async function send(method, path, body, signal = AbortSignal.timeout(1000 * (scene.tool_timeout ?? 60))) {
    const client = ["urllib3", "sdk"].includes(scene.tool_client) ? retryingFetch(scene) : fetch;
    // It stands for any vendor's generated SDK: they share this retry loop.
    if (scene.tool_client === "sdk") return JSON.stringify(await new Anthropic({ baseURL: scene.tools_url, fetch: client }).get(path));
    const answer = await client(scene.tools_url + path, { method, body: JSON.stringify(body), signal });
    if (!answer.ok) throw new Error(`The shop answered status ${answer.status}: ${(await answer.json()).error.message}`);
    return await answer.text();
  }
  const breaker = new CircuitBreaker(send, { timeout: false, volumeThreshold: 2 });
  async function request(method, path, body) {
    if (scene.breaker) return await breaker.fire(method, path, body);
    if (scene.tool_client === "hedged") return await hedged((signal) => send(method, path, body, signal));
    return await pRetry(() => send(method, path, body), waits(scene.tool_tries));
  }

  const work = {
    get_order: ({ order_id }) => request("GET", `/orders/${order_id}`),
    get_archived_order: ({ order_id }) => request("GET", `/archive/${order_id}`),
    send_email: ({ order_id }) => request("POST", "/emails", { order: order_id }),
    async list_invoices({ since }) {
      const page = JSON.parse(await request("GET", `/invoices?since=${since}`));
      return JSON.stringify({ ...page, returned: page.items.length });
    },
    async get_report({ order_id }) {
      return `[${await work.get_order({ order_id })},${await work.get_archived_order({ order_id })},${await request("GET", `/emails?order=${order_id}`)}]`;
    },
    summarise: () => ask([]),
    research: () => ask([tool("get_order")]),
  };
  const tool = (name) => ({ name, execute: work[name], schema: z.object({ [name === "list_invoices" ? "since" : "order_id"]: z.string() }) });
  return scene.tools.map(tool);
}

/** Runs a tool as a step that is tried again, for the stacks that have no way of their own to do that. */
export async function stepped(scene, tool, input) {
  return await pRetry(() => tool.execute(input), waits(scene.tool_step_tries));
}

/** Runs a tool for a hand-written loop, and returns what the model is told. */
export async function call(scene, tools, name, input) {
  const tool = tools.find((offer) => offer.name === name);
  if (!tool.schema.safeParse(input).success) return `Invalid arguments for tool ${name}`;
  try {
    return await stepped(scene, tool, input);
  } catch (error) {
    return String(error);
  }
}
