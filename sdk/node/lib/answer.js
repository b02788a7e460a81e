// Reads a copy of a model's answer as it passes: the fields that bear on its price, its tool calls and its error.
"use strict";

const { listOf, cut } = require("./prompt.js");

const MOST_BYTES = 32 << 20;
/** Past this, a list of embeddings is not worth parsing for the usage at its end. */
const EMBEDDINGS_BYTES = 64 << 10;

/** The same as internal/audit/wire/kept_paths.txt. */
const KEPT_PATHS = [
  "id", "responseId", "model", "modelVersion", "type", "status", "background", "usage", "usageMetadata", "tool_usage",
  "x_groq.usage", "amazon-bedrock-invocationMetrics", "service_tier", "serviceTier", "stop_reason", "stopReason",
  "delta.stop_reason", "incomplete_details.reason", "choices.0.finish_reason", "candidates.0.finishReason",
  "promptFeedback.blockReason", "output.#.type", "output.#.action.type", "candidates.0.groundingMetadata.webSearchQueries.#",
];
const keptSteps = KEPT_PATHS.map((path) => path.split("."));

/** @type {(value: any, steps: string[], at: number) => any} */
function follow(value, steps, at) {
  for (; at < steps.length && value !== undefined && value !== null; at++) {
    if (steps[at] !== "#") value = value[steps[at]];
    else if (!Array.isArray(value)) return undefined;
    else if (at === steps.length - 1) return value.length;
    else return value.map((item) => follow(item, steps, at + 1)).filter((item) => item !== undefined);
  }
  return value;
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined; // It was cut, or is a stream's [DONE].
  }
}

/**
 * Takes the fields that name an error, and leaves the rest, which may echo the request.
 * @param {any} document
 */
function errorText(document) {
  const error = document?.error instanceof Object ? document.error : (document ?? {});
  const quotas = listOf(error.details).flatMap((detail) => listOf(detail?.violations)).map((violation) => violation?.quotaId);
  const words = [error.type, error.code, error.status, error.error, error.details?.error_code, ...quotas, error.message, error.Message, error.detail];
  return [...new Set(words.filter((word) => word && typeof word === "string" && word !== "error"))].join(": ");
}

/**
 * Knows most events without parsing them. Text cannot forge a mark, as its quotes are escaped.
 * @param {string} event
 */
const isOnlyText = (event) => /"finish_reason":null|_text\.delta"|"type":"(text|thinking)_delta"/.test(event) && !/_tokens"|"error"|"tool_calls":\[/.test(event);

/** @typedef {{id?: string, name?: string, arguments?: unknown}} ToolCall */

class Answer {
  /**
   * @param {{status: number, type: string, encoding?: string, isEmbeddings: boolean}} head
   *   The encoding is given only where the body is still compressed.
   */
  constructor(head) {
    this.head = head;
    /** @type {Record<string, unknown>} */
    this.kept = {};
    this.error = "";
    /** @type {Map<unknown, ToolCall>} */
    this.calls = new Map();
    /** @type {Buffer[]} What has not been read yet. */
    this.chunks = [];
    this.bytes = 0;
  }

  get id() {
    const id = this.kept.id ?? this.kept["message.id"] ?? this.kept["response.id"] ?? this.kept["interaction.id"];
    return typeof id === "string" ? id : undefined;
  }

  toolCalls() {
    return [...this.calls.values()].map((call) => ({ ...call, arguments: cut(call.arguments || {}) }));
  }

  /** @param {Uint8Array} chunk It is copied, as its reader may take its memory. */
  write(chunk) {
    this.chunks.push(Buffer.from(chunk));
    this.bytes += chunk.length;
    while (this.bytes > MOST_BYTES) this.bytes -= this.chunks.shift()?.length ?? this.bytes;
    if (!this.head.encoding) this.readEvents();
  }

  finish() {
    if (this.head.encoding) this.chunks = [decompress(this.head.encoding, this.take())];
    // Some servers leave out the last line's end.
    if (this.head.type.startsWith("text/event-stream")) this.chunks.push(Buffer.from("\n"));
    if (this.readEvents()) return;
    const body = this.take();
    if (this.head.isEmbeddings && body.length > EMBEDDINGS_BYTES) {
      const ends = body.toString("utf8", 0, 1024) + body.toString("utf8", body.length - 1024);
      const members = ends.match(/"model"\s*:\s*"[^"]*"|"usage(Metadata)?"\s*:\s*\{([^{}]|\{[^{}]*\})*\}/g) ?? [];
      this.read(parse(`{${members.join(",")}}`));
    } else {
      // Gemini streams a list when events were not asked for.
      for (const document of listOf(parse(body.toString()))) this.read(document);
    }
  }

  take() {
    const unread = this.chunks.length === 1 ? this.chunks[0] : Buffer.concat(this.chunks);
    [this.chunks, this.bytes] = [[], 0];
    return unread;
  }

  /** Reads the whole events that have come, and reports whether the answer is a stream of them. */
  readEvents() {
    /** @type {Buffer | undefined} */
    let rest;
    if (this.head.type.startsWith("application/vnd.amazon.eventstream")) rest = this.readFrames(this.take());
    else if (!this.head.type.startsWith("text/event-stream")) return false;
    else if (this.chunks.at(-1)?.includes("\n")) rest = this.readLines(this.take());
    if (rest?.length) [this.chunks, this.bytes] = [[rest], rest.length];
    return true;
  }

  /** @param {Buffer} unread */
  readLines(unread) {
    const end = unread.lastIndexOf("\n") + 1;
    for (const line of unread.toString("utf8", 0, end).split("\n")) {
      if (line.startsWith("data:") && line.includes("{") && !(this.id && isOnlyText(line))) this.read(parse(line.slice(5)));
    }
    return unread.subarray(end);
  }

  /**
   * Reads Bedrock's frames: a length, that of the headers, a checksum, the headers, a payload and a checksum.
   * @param {Buffer} unread
   */
  readFrames(unread) {
    while (unread.length >= 16 && unread.readUInt32BE(0) <= unread.length) {
      const [length, payloadAt] = [Math.max(unread.readUInt32BE(0), 16), 12 + unread.readUInt32BE(4)];
      const payload = parse(unread.toString("utf8", payloadAt, length - 4));
      const exception = /:exception-type[^]{3}([A-Za-z]+)/.exec(unread.toString("latin1", 12, payloadAt));
      if (exception) this.error = errorText({ type: exception[1], message: payload?.message });
      else this.read(typeof payload?.bytes === "string" ? parse(Buffer.from(payload.bytes, "base64").toString()) : payload);
      unread = unread.subarray(length);
    }
    return unread;
  }

  /** @param {any} document */
  read(document) {
    if (!(document instanceof Object)) return;
    const failed = [document, document.response].find((part) => part?.type === "error" || part?.error?.message || (part?.error && typeof part.error === "string"));
    if (this.head.status >= 400 || failed) this.error = errorText(failed ?? document);
    if (this.head.status >= 400) return;
    this.keep("", document);
    for (const inner of ["message", "response", "interaction"]) {
      if (document[inner] instanceof Object) this.keep(`${inner}.`, document[inner]);
    }
    this.readToolCalls(document);
  }

  /**
   * @param {string} prefix
   * @param {object} document
   */
  keep(prefix, document) {
    keptSteps.forEach((steps, i) => {
      const value = follow(document, steps, 0);
      if (value !== undefined && value !== null && value.length !== 0) this.kept[prefix + KEPT_PATHS[i]] = value;
    });
  }

  /**
   * Adds a tool call, or a piece of one, under its place in the answer.
   * @param {unknown} place
   * @param {ToolCall} piece
   */
  addCall(place, { id, name, arguments: more }) {
    const call = this.calls.get(place) ?? {};
    if (!name && !call.name) return; // It is a piece of a tool that the provider runs itself.
    const joined = typeof more === "string" && typeof call.arguments === "string" ? call.arguments + more : (more ?? call.arguments);
    this.calls.set(place, { id: call.id || id, name: call.name || name, arguments: joined });
  }

  /** @param {any} document */
  readToolCalls(document) {
    const [choice] = listOf(document.choices);
    listOf((choice?.message ?? choice?.delta)?.tool_calls).forEach((call, i) => {
      if (!choice.index) this.addCall(call?.index ?? call?.id ?? i, { id: call?.id, ...call?.function });
    });
    const output = document.response?.output ?? document.output;
    const parts = [document.content, output?.message?.content ?? output, document.candidates?.[0]?.content?.parts, document.content_block, document.start];
    for (const part of parts.flatMap(listOf)) {
      const { toolUse: bedrock, functionCall: gemini } = part ?? {};
      const place = document.index ?? document.contentBlockIndex ?? Symbol();
      if (part?.type === "function_call") this.calls.set(part.call_id, { id: part.call_id, name: part.name, arguments: part.arguments });
      else if (part?.type === "tool_use") this.addCall(place, { id: part.id, name: part.name, arguments: part.input });
      else if (bedrock) this.addCall(place, { id: bedrock.toolUseId, name: bedrock.name, arguments: bedrock.input });
      else if (gemini) this.addCall(place, { id: gemini.id, name: gemini.name, arguments: gemini.args });
    }
    const piece = document.delta?.partial_json ?? document.delta?.toolUse?.input;
    if (piece) this.addCall(document.index ?? document.contentBlockIndex, { arguments: piece });
  }
}

/**
 * @param {string} encoding
 * @param {Buffer} body
 */
function decompress(encoding, body) {
  const zlib = require("node:zlib");
  try {
    return encoding === "br"
      ? zlib.brotliDecompressSync(body, { finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH, maxOutputLength: MOST_BYTES })
      : zlib.unzipSync(body, { finishFlush: zlib.constants.Z_SYNC_FLUSH, maxOutputLength: MOST_BYTES });
  } catch {
    return Buffer.alloc(0); // The audit then says that the usage is missing.
  }
}

exports.Answer = Answer;
exports.KEPT_PATHS = KEPT_PATHS;
