// Reduces a model request to fingerprints and the tool results at its end. Nothing else of it is kept.
"use strict";

const { newHash, fingerprint } = require("./ids.js");

const TEXT_LIMIT = 64 << 10;

/** The same as Complaints in internal/evidence. */
const COMPLAINTS = [
  "automated feedback, not a message from the user",
  "fix the errors and try again", "correct your json only response", "recall the function correctly",
  "please fix your mistakes", "validation error", "failed validation", "not valid json", "invalid json",
  "jsondecodeerror", "could not parse", "could not be parsed", "failed to parse", "did not satisfy the constraints",
];

const MODEL_PATH = new RegExp(
  String.raw`(/chat/completions|/responses/compact|/images/generations|/v1beta/interactions|(?<!count-tokens):(streamR|r)awPredict` +
    String.raw`|:(streamG|g)enerateContent|:(batchE|e)mbedContents?|/model/.+/(converse|converse-stream|invoke|invoke-with-response-stream))/?$`,
);
/** Other services use these too, such as a mailer's /messages. */
const COMMON_PATH = /\/(completions|embeddings|responses|decisions|messages|interactions)\/?$/;
const STORED_ANSWER = /(\/responses\/resp_|\/v1beta\/interactions\/)[^/:]+$/;

/**
 * @typedef {object} Prompt
 * @property {"chat" | "embeddings"} operation
 * @property {string} [model]
 * @property {string} [hash]
 * @property {string} [earlier]
 * @property {string} [opening]
 * @property {boolean} [resumes]
 * @property {string} [complaint]
 * @property {string} [previousId]
 * @property {string} [standIn] A shorter text that differs when the body does.
 * @property {{id?: string, name?: string, result: unknown, is_error?: boolean}[]} results
 */

/** @type {(method: string, path: string) => boolean} */
const mayBeModel = (method, path) => method === "POST" && (MODEL_PATH.test(path) || COMMON_PATH.test(path));

/** @type {(method: string, path: string) => boolean} */
const fetchesAnswer = (method, path) => method === "GET" && STORED_ANSWER.test(path);

/** @type {(value: any) => any[]} */
const listOf = (value) => (Array.isArray(value) ? value : value === undefined || value === null ? [] : [value]);

/** @param {unknown} value */
function cut(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value ?? "");
  return text.length > TEXT_LIMIT ? text.slice(0, TEXT_LIMIT) : value;
}

/** @param {any} response Gemini takes only objects, so a tool's own result stands under one of these keys. */
const unwrapped = (response) => (Object.keys(response ?? {}).length === 1 ? (response.output ?? response.result ?? response) : response);

/**
 * @param {any} message
 * @returns {Prompt["results"]}
 */
function resultsIn(message) {
  if (message?.role === "tool") return [{ id: message.tool_call_id, name: message.name, result: message.content }];
  if (message?.type === "function_call_output") return [{ id: message.call_id, result: message.output }];
  return listOf(message?.content ?? message?.parts).flatMap(/** @returns {Prompt["results"]} */ (part) => {
    const { toolResult: bedrock, functionResponse: gemini } = part ?? {};
    if (part?.type === "tool_result") return [{ id: part.tool_use_id, result: part.content, is_error: part.is_error }];
    if (gemini) return [{ id: gemini.id, name: gemini.name, result: unwrapped(gemini.response), is_error: Boolean(gemini.response?.error) }];
    if (!bedrock) return [];
    const [first] = listOf(bedrock.content);
    return [{ id: bedrock.toolUseId, result: first?.json ?? first?.text, is_error: bedrock.status === "error" }];
  });
}

/** @param {any} message */
function speakerOf(message) {
  const { role, type } = message ?? {};
  if (role === "system" || role === "developer") return "system";
  if (role === "assistant" || role === "model" || type === "function_call" || type === "reasoning") return "model";
  if (role === "user" && typeof message.content === "string") return "user";
  return resultsIn(message).length > 0 ? "result" : "user";
}

/** @param {any} message */
function textOf(message) {
  // Writing JSON takes longer than hashing it.
  if (typeof message?.content === "string" && Object.keys(message).length === 2 && typeof message.role === "string") {
    return `${message.role} ${message.content.length} ${message.content}`;
  }
  const text = JSON.stringify(message) ?? "";
  // The mark of a cache moves on with each turn.
  return text.includes('"cache_control"') ? JSON.stringify(message, (key, value) => (key === "cache_control" ? undefined : value)) : text;
}

/**
 * Hashes texts once, and returns the digest of those from `start` up to each end.
 * @param {string[]} texts
 * @param {number} start
 * @param {number[]} ends
 */
function digestsOf(texts, start, ends) {
  /** @type {Record<number, string>} */
  const digests = {};
  const hash = newHash();
  for (const end of ends.filter((end) => end >= start).sort((a, b) => a - b)) {
    digests[end] ??= hash.update(texts.slice(start, (start = end)).join("")).copy().digest("hex");
  }
  return digests;
}

/**
 * Returns undefined for a request that only shares its path with a model API.
 * @param {string} path
 * @param {string | Uint8Array | undefined} body
 * @returns {Prompt | undefined}
 */
function readPrompt(path, body) {
  let request;
  try {
    request = JSON.parse(typeof body === "string" ? body : new TextDecoder().decode(body));
  } catch {
    // It is a stream, or compressed.
  }
  const model = typeof request?.model === "string" ? request.model : undefined;
  const isModel = MODEL_PATH.test(path) || (request ? model || request.prompt?.id : /\/v1\/(messages|responses|embeddings)$/.test(path) && !body);
  if (!isModel) return undefined;
  /** @type {Prompt} */
  const prompt = { operation: /embed[^/]*\/?$/i.test(path) ? "embeddings" : "chat", model, results: [] };
  if (!request) return prompt;

  prompt.previousId = request.previous_response_id ?? request.previous_interaction_id ?? undefined;
  const system = request.system ?? request.instructions ?? request.systemInstruction ?? request.system_instruction;
  const messages = [
    ...listOf(prompt.previousId).map((id) => ({ role: "assistant", id })),
    ...listOf(system).map((content) => ({ role: "system", content })),
    ...listOf(request.messages ?? request.input ?? request.contents ?? request.prompt ?? request),
  ];
  const speakers = messages.map(speakerOf);
  const [lastModel, lastUser] = [speakers.lastIndexOf("model"), speakers.lastIndexOf("user")];
  const modelTurn = lastModel < 0 ? -1 : speakers.findLastIndex((speaker, i) => i < lastModel && speaker !== "model") + 1;
  const afterSystem = speakers.findIndex((speaker) => speaker !== "system");
  const first = afterSystem < 0 ? messages.length : afterSystem;
  const texts = messages.map(textOf);
  const head = texts.slice(0, first).join("");
  const upTo = digestsOf(texts, first, [modelTurn, lastUser + 1, texts.length]);
  prompt.hash = fingerprint(head + upTo[texts.length]);
  if (modelTurn > 0) prompt.earlier = fingerprint(head + upTo[modelTurn]);
  if (lastUser >= 0) prompt.opening = fingerprint(head.replace(/\d+/g, "") + upTo[lastUser + 1]);
  prompt.standIn = prompt.hash + JSON.stringify({ ...request, messages: 0, input: 0, contents: 0 });
  for (let i = lastModel < 0 ? Infinity : lastModel + 1; i < messages.length; i++) {
    prompt.results.push(...resultsIn(messages[i]).map((reply) => ({ ...reply, result: cut(reply.result) })));
    const said = speakers[i] === "user" ? texts[i].toLowerCase() : "";
    prompt.complaint ??= COMPLAINTS.find((phrase) => said.includes(phrase));
  }
  prompt.resumes = lastModel > lastUser || undefined;
  return prompt;
}

module.exports = { COMPLAINTS, mayBeModel, fetchesAnswer, readPrompt, listOf, cut };
