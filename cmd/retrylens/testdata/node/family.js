// Asks once in this process, a child, a fork and a worker. The children leave by process.exit.
const { execFileSync, fork } = require("node:child_process");
const { Worker, isMainThread } = require("node:worker_threads");
const { ask } = require("./ask.js");

const role = isMainThread ? (process.argv[2] ?? "main") : "worker";
console.log(role, globalThis.preloaded);
ask(`whole-${role}`).then((answer) => answer.text()).then(() => {
  if (role === "child" || role === "fork") process.exit();
  if (role !== "main") return;
  execFileSync("sh", ["-c", `node ${__filename} child`], { stdio: "inherit" });
  fork(__filename, ["fork"]).on("exit", () => new Worker(__filename));
});
