// Holds back what a node:http request writes to its socket, until the relay has decided.
//
// The request connects, times out and fails as ever. A refusal reaches it as bytes from its socket.
"use strict";

/** @param {import("./gate.js").Refusal} refusal */
function onTheWire({ status, headers, body }) {
  const lines = Object.entries({ ...headers, "content-length": Buffer.byteLength(body), connection: "close" }).map(([name, value]) => `${name}: ${value}\r\n`);
  return Buffer.from(`HTTP/1.1 ${status} Bad Request\r\n${lines.join("")}\r\n${body}`);
}

class Hold {
  /** @param {import("node:net").Socket | null} socket The request's, if it has one yet. */
  constructor(socket) {
    /** @type {any[][]} */
    this.writes = [];
    /** @type {import("node:net").Socket | undefined} */
    this.socket = undefined;
    /** @type {{refusal?: import("./gate.js").Refusal} | undefined} */
    this.verdict = undefined;
    if (socket) this.take(socket);
  }

  /** @param {import("node:net").Socket} socket */
  take(socket) {
    if (this.verdict && !this.verdict.refusal) return;
    this.socket = socket;
    const write = (/** @type {any[]} */ ...args) => this.writes.push(args) > 0;
    Object.defineProperty(socket, "write", { value: write, writable: true, configurable: true });
    // The request is not ready for an answer until it has written.
    if (this.verdict) process.nextTick(() => this.release(this.verdict?.refusal));
  }

  /** @param {import("./gate.js").Refusal} [refusal] */
  release(refusal) {
    const { socket, writes } = this;
    this.verdict = { refusal };
    if (!socket) return;
    if (refusal) {
      for (const args of writes) args.find((arg) => typeof arg === "function")?.();
      if (!socket.destroyed) socket.emit("data", onTheWire(refusal));
      socket.destroy();
      return;
    }
    Reflect.deleteProperty(socket, "write");
    socket.cork();
    for (const args of writes) Reflect.apply(socket.write, socket, args);
    socket.uncork();
  }
}

exports.Hold = Hold;
