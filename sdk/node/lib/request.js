// One request on the wire, whichever client sent it.
"use strict";

const { setTimeout } = require("node:timers");
const { Answer } = require("./answer.js");
const { runOfPrompt, runOfToolWork, noteTurn } = require("./conversation.js");
const { flush, lastWords, safely } = require("./exporter.js");
const flow = require("./flow.js");
const gate = require("./gate.js");
const { fingerprint } = require("./ids.js");
const { mayBeModel, fetchesAnswer, readPrompt } = require("./prompt.js");
const { locate, framesIn } = require("./scope.js");
const { Span, failureOf, now } = require("./span.js");
const stack = require("./stack.js");

const REQUEST_HEADERS = [
  "x-stainless-retry-count", "x-client-request-id", "idempotency-key", "x-idempotency-key", "amz-sdk-invocation-id", "amz-sdk-request",
];
const RESPONSE_HEADERS = [
  "retry-after", "retry-after-ms", "x-should-retry", "x-request-id", "request-id", "x-generation-id", "x-amzn-requestid",
  "x-amzn-errortype", "apim-request-id", "x-litellm-call-id", "x-litellm-model-name",
  "x-litellm-attempted-retries", "x-litellm-attempted-fallbacks",
];
/** Any other parameter may be a credential, whatever its name. */
const HARMLESS_PARAMETER = /^(alt|api-version|beta)=/;
const CREDENTIAL_HEADER = /auth|key|token|secret|cookie|passw|signature|credential|session/;
const TELEMETRY = /\/(v1\/(traces|logs|metrics)|traces\/ingest|runs\/(multipart|batch)|api\/public\/ingestion)$/;

/** How long an error's body has to be read. */
const UNREAD_MS = 2000;
const UNSENT = "retrylens.unsent";
const CLOSED_EARLY = { type: "cancelled", message: "cancelled: the caller closed the answer before its end" };

/**
 * @typedef {Record<string, unknown>} Headers By their names in lower case.
 * @typedef {{method: string, url: URL, headers: Headers, body?: string | Uint8Array}} Sent
 */

/** @param {URL} url */
function withoutSecrets({ origin, pathname, search }) {
  const masked = search.slice(1).split("&").map((pair) => (HARMLESS_PARAMETER.test(pair) ? pair : pair.replace(/=.*|^[^=]*$/, (value) => (value[0] === "=" ? "=[masked]" : "[masked]"))));
  return origin + pathname + (search && `?${masked.join("&")}`);
}

/** @param {Sent} sent */
function credentialsOf({ url, headers }) {
  const values = Object.keys(headers).filter((name) => CREDENTIAL_HEADER.test(name)).map((name) => headers[name]);
  return [...values, url.password, ...url.searchParams.values()].join(" ").match(/[^\s,;="]{8,}/g) ?? [];
}

/** @type {Set<Attempt>} */
const unreadErrors = new Set();

/** @param {(attempt: Attempt) => boolean} fits */
function endUnreadErrors(fits) {
  for (const attempt of unreadErrors) if (fits(attempt)) attempt.finish(undefined, attempt.failedAt);
}

lastWords.unshift(() => endUnreadErrors(() => true));

class Attempt {
  /**
   * Returns undefined for a request that belongs to no run. Neither this nor any method throws.
   * @param {string} client
   * @param {() => Sent} describe
   */
  static begin(client, describe) {
    return safely(client, () => {
      const sent = describe();
      const { method, url, body } = sent;
      if (!url.protocol.startsWith("http") || TELEMETRY.test(url.pathname)) return undefined;
      const prompt = mayBeModel(method, url.pathname) ? readPrompt(url.pathname, body) : undefined;
      const place = locate();
      if (!prompt) {
        const isFetch = fetchesAnswer(method, url.pathname);
        const run = place.run ?? (isFetch ? flow.currentRun() : runOfToolWork(() => `${url.href} ${typeof body === "string" ? body : ""}`));
        return run && new Attempt(client, sent, { ...place, run }, framesIn(place.scope));
      }
      const frames = framesIn(place.scope);
      const run = runOfPrompt(prompt, frames, place.run);
      endUnreadErrors((earlier) => earlier.run === run && earlier.prompt?.hash === prompt.hash);
      if (place.scope) place.scope.shared.run ??= run;
      return new Attempt(client, sent, { ...place, run }, frames, prompt);
    });
  }

  /**
   * @param {string} client
   * @param {Sent} sent
   * @param {ReturnType<typeof locate> & {run: import("./conversation.js").Run}} place
   * @param {stack.Frame[]} frames
   * @param {import("./prompt.js").Prompt} [prompt]
   */
  constructor(client, sent, { scope, run, spanId }, frames, prompt) {
    const { method, url, headers, body } = sent;
    this.client = client;
    this.run = run;
    this.frames = frames;
    this.prompt = prompt;
    this.sent = { method, url, headers };
    /** Only a model's answer is read. Any other request ends with its headers. */
    this.readsBody = prompt !== undefined || fetchesAnswer(method, url.pathname);
    /** Whether the relay must decide before it is sent. A tool's request is never held back. */
    this.mustAsk = prompt !== undefined && gate.mustAsk();
    this.runSpans = scope?.runs ?? [];
    this.bytes = body?.length;
    this.status = 0;
    /** @type {Answer | undefined} */
    this.answer = undefined;
    this.isOver = this.isNoted = false;
    /** @type {bigint | undefined} When an error's status came. */
    this.failedAt = undefined;
    this.whenOver = () => {};
    this.span = new Span(method, { traceId: run.traceId, spanId: spanId ?? run.spanId }, {
      "retrylens.hook": "request",
      "http.request.method": method,
      "url.full": withoutSecrets(url),
      "retrylens.request.hash": fingerprint(method + url.href, prompt?.standIn ?? body ?? ""),
      "retrylens.frames": stack.encode(frames),
      ...(prompt && {
        "gen_ai.operation.name": prompt.operation,
        "gen_ai.request.model": prompt.model,
        "retrylens.prompt.hash": prompt.hash,
        "retrylens.prompt.earlier": prompt.earlier,
        "retrylens.prompt.opening": prompt.opening,
        "retrylens.prompt.resumes": prompt.resumes,
        "retrylens.prompt.complaint": prompt.complaint,
        "retrylens.tool_results": prompt.results.length > 0 ? JSON.stringify(prompt.results) : undefined,
      }),
    }).open();
    this.keepHeaders("http.request.header.", REQUEST_HEADERS, headers);
    run.busy++;
  }

  /**
   * Resolves to the answer that takes the provider's place, if the request must not be sent.
   * @param {AbortSignal | null} [signal]
   */
  async ask(signal) {
    const { span } = this;
    const spans = safely(this.client, () => [...this.runSpans.map((run) => run.asOpen()), span.asOpen({ "http.request.body.size": this.bytes })]);
    span.attributes[UNSENT] = true;
    // The relay must know how the last request ended, and what it cost.
    await flush();
    const { attributes, refusal } = spans && !this.isOver ? await gate.ask(spans, signal) : {};
    if (signal?.aborted) return undefined;
    Object.assign(span.attributes, attributes, { [UNSENT]: undefined });
    // The relay may have a copy that says it is unsent.
    if (!this.isOver && span.wasSentOpen) safely(this.client, () => span.sendOpen());
    return refusal;
  }

  /**
   * @param {string} prefix
   * @param {string[]} names
   * @param {Headers} headers
   */
  keepHeaders(prefix, names, headers) {
    for (const name of names) if (headers[name] !== undefined) this.span.attributes[prefix + name] = String(headers[name]);
  }

  /**
   * @param {number} status
   * @param {Headers} headers
   * @param {boolean} isDecoded Whether the client has undone the body's compression.
   */
  respond(status, headers, isDecoded) {
    safely(this.client, () => {
      this.status = this.span.attributes["http.response.status_code"] = status;
      this.keepHeaders("http.response.header.", RESPONSE_HEADERS, headers);
      if (!this.readsBody) return;
      const encoding = String(headers["content-encoding"] ?? "").replace("identity", "");
      this.answer = new Answer({
        status, type: String(headers["content-type"]).toLowerCase(), encoding: isDecoded ? undefined : encoding,
        isEmbeddings: this.prompt?.operation === "embeddings",
      });
      for (const name in headers) if (name.startsWith("x-amzn-bedrock-")) this.answer.kept[name] = headers[name];
      if (status >= 400) this.awaitReading();
    });
    if (!this.answer) this.finish();
  }

  /** An error's status says enough. Its caller may try again, and never read or close it. */
  awaitReading() {
    this.failedAt = now();
    this.noteEnd(this.failedAt, { type: String(this.status), message: "" });
    flow.resume(this.run, this.frames);
    unreadErrors.add(this);
    setTimeout(() => this.finish(undefined, this.failedAt), UNREAD_MS).unref();
  }

  /**
   * @param {bigint} end
   * @param {import("./span.js").Failure} [failure]
   */
  noteEnd(end, failure) {
    const { run, prompt, frames, answer } = this;
    if (this.isNoted) return;
    this.isNoted = true;
    run.busy--;
    if (prompt) noteTurn(run, prompt, { frames, end, failure, answer });
    else run.touch(end, run.failure);
  }

  /** @param {Uint8Array | string} chunk */
  receive(chunk) {
    if (!this.isOver) safely(this.client, () => this.answer?.write(typeof chunk === "string" ? Buffer.from(chunk) : chunk));
  }

  /** @param {any} error */
  fail(error) {
    // node:http connects while the relay decides, and a connection that fails was an attempt.
    if (error?.syscall || error?.errors) this.span.attributes[UNSENT] = undefined;
    this.finish(safely(this.client, () => failureOf(error)) ?? CLOSED_EARLY);
  }

  abandon() {
    this.finish(CLOSED_EARLY);
  }

  /**
   * @param {import("./span.js").Failure} [broke]
   * @param {bigint} [earlier] When it ended, if that was before now.
   */
  finish(broke, earlier) {
    if (this.isOver) return;
    this.isOver = true;
    safely(this.client, () => {
      const { answer, run, span, frames } = this;
      const end = earlier ?? now();
      unreadErrors.delete(this);
      this.whenOver();
      answer?.finish();
      const failure = this.failure(broke);
      if (answer && this.status < 400) {
        span.attributes["retrylens.answer"] = JSON.stringify(answer.kept);
        if (answer.calls.size > 0) span.attributes["retrylens.tool_calls"] = JSON.stringify(answer.toolCalls());
      }
      span.end(failure, end);
      // SDKs close a stream at its last event, and a caller that leaves early has what it wanted.
      const setback = failure === CLOSED_EARLY && this.status > 0 ? undefined : failure;
      if (this.prompt && run.end === this.failedAt) run.touch(end, setback); // It has the error's words.
      this.noteEnd(end, setback);
      if (!earlier) flow.resume(run, setback && frames);
    });
  }

  /** @param {import("./span.js").Failure} [broke] */
  failure(broke) {
    const said = this.answer?.error ?? "";
    const failure = this.status >= 400 ? { type: String(this.status), message: said } : said ? { type: "provider_error", message: said } : broke;
    if (failure?.message && failure !== CLOSED_EARLY) {
      for (const secret of credentialsOf(this.sent)) failure.message = failure.message.replaceAll(secret, "[masked]");
    }
    return failure;
  }
}

exports.Attempt = Attempt;
