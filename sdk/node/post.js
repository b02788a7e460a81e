// A program that posts the last batch of a process that is exiting. Its input is a line that says where, and then the batch.
"use strict";

const input = require("node:fs").readFileSync(0);
const split = input.indexOf("\n");
const { address, headers, timeout } = JSON.parse(input.toString("utf8", 0, split));
const client = address.startsWith("https:") ? require("node:https") : require("node:http");
client.request(address, { method: "POST", headers, agent: false }, () => process.exit()).end(input.subarray(split + 1));
// An exit would wait for a name lookup that hangs.
setTimeout(() => process.kill(process.pid, "SIGKILL"), timeout);
