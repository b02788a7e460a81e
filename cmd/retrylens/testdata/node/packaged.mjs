// Uses the package, and says what its runs are.
import { ask } from "./ask.js";

const { run } = await import(process.env.PACKAGE);
const twice = async () => [await (await ask("whole-1")).json(), await (await ask("whole-2")).json()].length;
console.log(await run("support", { task: "T-1", labels: { tenant: "acme" } }, twice));
console.log(await run("broken", async () => (await ask("refused")).json().then(() => Promise.reject(new RangeError("no")))).catch(String));
