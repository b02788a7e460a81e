// Ids and fingerprints. node:crypto is loaded at the first one, as most processes need none.
"use strict";

/** @type {typeof import("node:crypto") | undefined} */
let loaded;
const crypto = () => (loaded ??= require("node:crypto"));

const pool = Buffer.alloc(1024);
let used = pool.length;

/** @param {number} bytes */
function randomId(bytes) {
  if (used + bytes > pool.length) {
    crypto().randomFillSync(pool);
    used = 0;
  }
  return pool.toString("hex", used, (used += bytes));
}

const newHash = () => crypto().createHash("sha256");

/** @param {...(string | Uint8Array)} parts */
const fingerprint = (...parts) => `h1:${parts.reduce((hash, part) => hash.update(part), newHash()).digest("hex").slice(0, 16)}`;

module.exports = { randomId, newHash, fingerprint };
