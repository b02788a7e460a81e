// Where each library runs a tool or an agent. For one that is not listed, the audit goes by the model's traffic.
"use strict";

const { safely } = require("./exporter.js");
const { wrapFetch } = require("./fetch.js");
const { hookAWS } = require("./http.js");
const { toolCall, invocation, job, together } = require("./scope.js");
const { standIn, wrapMethod } = require("./wrap.js");

/**
 * @typedef {object} Target
 * @property {RegExp} file Matches the path after node_modules/.
 * @property {Record<string, (declared: any) => unknown>} patches By the name of a
 *   function or class at the top of that file. What a patch returns takes its place.
 */

/**
 * Copies a tool, with an `execute` that is reported and still runs on the original.
 * @param {any} tool
 * @param {(args: any[]) => Parameters<typeof toolCall>[0]} describe
 */
function reporting(tool, describe) {
  if (typeof tool?.execute !== "function") return tool;
  const execute = standIn(tool.execute, (_, args) => toolCall(describe(args), () => tool.execute(...args)));
  return Object.create(Object.getPrototypeOf(tool), {
    ...Object.getOwnPropertyDescriptors(tool),
    execute: { value: execute, enumerable: true, writable: true, configurable: true },
  });
}

/** @param {any[]} args Those of generateText or streamText. */
function withReportingTools(args) {
  const [options, ...rest] = args;
  if (!options?.tools) return args;
  return safely("ai", () => {
    const tools = Object.entries(options.tools).map(([name, tool]) => [
      name, reporting(tool, ([input, call]) => () => ({ name, input, id: call?.toolCallId })),
    ]);
    return [{ ...options, tools: Object.fromEntries(tools) }, ...rest];
  }) ?? args;
}

/** @param {Function} original */
function vercelGenerate(original) {
  return standIn(original, (generate, args) => {
    const { tools, output, schema, system, prompt, messages } = args[0] ?? {};
    const work = () => generate(withReportingTools(args));
    // A bare request for text is one turn of whatever conversation its caller keeps.
    if (!tools && !output && !schema) return together(work);
    return invocation(() => ({ name: original.name, input: [system, prompt, messages], continues: messages?.length > 1 }), work);
  });
}

/** @param {Function} original */
const vercelStream = (original) => standIn(original, (stream, args) => together(() => stream(withReportingTools(args))));

/** @param {any} Client */
const mcpClient = (Client) => wrapMethod(Client.prototype, "callTool", (call, [params], client) =>
  toolCall(() => ({ name: params.name, input: params.arguments ?? {}, mcp: client.transport?.constructor.name === "InMemoryTransport" ? "local" : "remote" }), call));

/** @param {any} Resource Its `stream` starts the request from a timer, which hides the callers. */
function streamHelper(Resource) {
  if (Resource.prototype.stream) wrapMethod(Resource.prototype, "stream", (stream) => together(stream));
}

/** @type {WeakMap<object, Set<string>>} The ids by a run's context, as the SDK checks a call twice. */
const refusedCalls = new WeakMap();

/** @param {Function} original The Agents SDK makes this error for arguments that it refuses, and tells the model only that something failed. */
const agentsRefusal = (original) => standIn(original, (make, [given]) => {
  safely("@openai/agents-core", () => {
    const { runContext, details } = given.toolInvocation ?? {};
    const [asked, known] = [details?.toolCall, refusedCalls.get(runContext) ?? new Set()];
    if (!asked || known.has(asked.callId)) return;
    refusedCalls.set(runContext, known.add(asked.callId));
    const refuse = () => Promise.reject(new Error(`InvalidToolInputError: ${given.message}`));
    toolCall(() => ({ name: asked.name, id: asked.callId, input: asked.arguments }), refuse).catch(() => {});
  });
  return make();
});

/** @type {Target[]} */
const targets = [
  {
    file: /^ai\/dist\/index\.m?js$/,
    patches: { generateText: vercelGenerate, generateObject: vercelGenerate, streamText: vercelStream, streamObject: vercelStream },
  },
  {
    file: /^@openai\/agents-core\/dist\/tool\.m?js$/,
    patches: {
      tool: (tool) => standIn(tool, (make, [options, ...rest]) => {
        const made = make([safely("@openai/agents-core", () => reporting(options, ([input, , details]) =>
          () => ({ name: made.name, input, id: details?.toolCall?.callId }))) ?? options, ...rest]);
        return made;
      }),
    },
  },
  { file: /^@openai\/agents-core\/dist\/toolInputError\.m?js$/, patches: { createInvalidToolInputFailure: agentsRefusal } },
  {
    file: /^@openai\/agents-core\/dist\/run\.m?js$/,
    patches: {
      Runner: (Runner) => wrapMethod(Runner.prototype, "run", (run, [agent, input, options]) =>
        options?.stream ? together(run) : invocation(() => ({ name: agent.name, input, conversation: options?.conversationId }), run)),
    },
  },
  {
    file: /^@langchain\/core\/dist\/tools\/index\.c?js$/,
    patches: {
      StructuredTool: (Tool) => wrapMethod(Tool.prototype, "call", (call, [given, config], tool) => toolCall(() => {
        const asked = given?.type === "tool_call" ? given : config?.toolCall;
        return { name: tool.name, input: asked?.args ?? given, id: asked?.id };
      }, call)),
    },
  },
  {
    // Its requests wait in a queue, which hides their callers.
    file: /^@langchain\/core\/dist\/language_models\/chat_models\.c?js$/,
    patches: { BaseChatModel: (Model) => wrapMethod(Model.prototype, "generate", (generate) => together(generate)) },
  },
  {
    file: /^@langchain\/langgraph\/dist\/pregel\/index\.c?js$/,
    patches: {
      Pregel(Graph) {
        wrapMethod(Graph.prototype, "stream", (stream) => together(stream));
        wrapMethod(Graph.prototype, "invoke", (invoke, [input, options], graph) =>
          invocation(() => ({ name: graph.name ?? "LangGraph", input, conversation: options?.configurable?.thread_id }), invoke));
      },
    },
  },
  { file: /^openai\/resources\/chat\/completions\/completions\.m?js$/, patches: { Completions: streamHelper } },
  { file: /^openai\/resources\/responses\/responses\.m?js$/, patches: { Responses: streamHelper } },
  { file: /^@anthropic-ai\/sdk\/resources\/messages\/messages\.m?js$/, patches: { Messages: streamHelper } },
  { file: /^@modelcontextprotocol\/(sdk\/dist\/(esm|cjs)\/client\/index\.js|client\/dist\/index\.[cm]js)$/, patches: { Client: mcpClient } },
  {
    file: /^bullmq\/dist\/(cjs|esm)\/classes\/worker\.js$/,
    patches: {
      // BullMQ numbers the jobs of each queue from 1.
      Worker: (Worker) => wrapMethod(Worker.prototype, "callProcessJob", (process, [given]) =>
        job(() => ({ queue: "bullmq", name: given.name, id: `${given.queueName}/${given.id}`, delivery: given.attemptsStarted }), process)),
    },
  },
  { file: /^@smithy\/node-http-handler\/dist-cjs\/(index|node-http2-handler)\.js$/, patches: { NodeHttp2Handler: hookAWS } },
  {
    file: /^undici\/index\.js$/,
    patches: {
      module(module) {
        module.exports.fetch = wrapFetch(module.exports.fetch);
      },
    },
  },
];

exports.targets = targets;
