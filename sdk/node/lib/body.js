// Watches the body of a fetch's answer as its caller reads it.
//
// The answer and its stream stay the ones that fetch made. A clone would read ahead and keep the
// connection open when the caller cancels, and a second stream costs more than the rest of the hooks.
"use strict";

/** @typedef {import("./request.js").Attempt} Attempt */

/** @type {WeakMap<object, Attempt>} */
const attempts = new WeakMap();
/** @type {FinalizationRegistry<Attempt>} Ends the attempt of an answer that nobody read. */
const unread = new FinalizationRegistry((attempt) => attempt.abandon());

/** @type {(owner: object, name: PropertyKey, value: unknown) => object} */
const define = (owner, name, value) => Object.defineProperty(owner, name, { value, writable: true, configurable: true });

/**
 * Shows an attempt what a reader or an iterator yields.
 * @param {any} source
 * @param {string} read
 * @param {string | undefined} leave
 * @param {Attempt | undefined} attempt
 */
function showing(source, read, leave, attempt) {
  if (!attempt) return source;
  const next = source[read];
  const took = (/** @type {IteratorResult<Uint8Array>} */ step) => {
    if (step.done) attempt.finish();
    else attempt.receive(step.value);
    return step;
  };
  const broke = (/** @type {any} */ error) => {
    // The caller's own mistake, such as a read on a released reader, leaves the body as it is.
    if (!/^ERR_INVALID_/.test(error?.code)) attempt.fail(error);
    throw error;
  };
  define(source, read, (/** @type {unknown[]} */ ...args) => next.apply(source, args).then(took, broke));
  if (!leave) return source;
  const cancel = source[leave];
  return define(source, leave, (/** @type {unknown} */ reason) => {
    attempt.abandon();
    return cancel.call(source, reason);
  });
}

/**
 * Returns a stream of the same bytes, for the methods that read past any reader of ours.
 * @param {ReadableStream<Uint8Array>} stream
 */
function relayed(stream) {
  const reader = stream.getReader();
  return new ReadableStream({
    type: "bytes",
    async pull(controller) {
      for (;;) {
        const { done, value } = await reader.read();
        if (done) {
          controller.close();
          return controller.byobRequest?.respond(0);
        }
        // A byte stream takes a chunk's memory, which may be part of a pool.
        if (value.length > 0) return controller.enqueue(new Uint8Array(value));
      }
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

/** @param {any} plain The prototype of streams. */
function watchingPrototype(plain) {
  /** @type {Record<string | symbol, (this: ReadableStream, ...args: any[]) => unknown>} */
  const methods = {
    getReader(...args) {
      return showing(plain.getReader.apply(this, args), "read", "cancel", attempts.get(this));
    },
    values(options) {
      // With preventCancel, an iterator leaves the rest to another reader.
      return showing(plain.values.call(this, options), "next", options?.preventCancel ? undefined : "return", attempts.get(this));
    },
    cancel(reason) {
      if (!this.locked) attempts.get(this)?.abandon();
      return plain.cancel.call(this, reason);
    },
  };
  methods[Symbol.asyncIterator] = methods.values;
  for (const name of ["tee", "pipeTo", "pipeThrough"]) {
    methods[name] = function (...args) {
      return plain[name].apply(this.locked ? this : relayed(this), args);
    };
  }
  const prototype = Object.create(plain);
  for (const name of Reflect.ownKeys(methods)) define(prototype, name, methods[name]);
  return prototype;
}

/** @type {WeakMap<object, object>} */
const prototypes = new WeakMap();

/**
 * @param {ReadableStream} stream
 * @param {Attempt} attempt
 */
function watchStream(stream, attempt) {
  const plain = Object.getPrototypeOf(stream);
  if (typeof plain.getReader !== "function") throw new TypeError("the body is no web stream");
  const watching = prototypes.get(plain) ?? watchingPrototype(plain);
  prototypes.set(plain, watching);
  Object.setPrototypeOf(stream, watching);
  attempts.set(stream, attempt);
  unread.register(stream, attempt);
}

exports.watchStream = watchStream;
