// `play.mjs STACK` plays scenes with no instrumentation, a JSON line in and out for each.
import readline from "node:readline";
import { hedged, offered } from "./tools.mjs";

const { answer } = await import(`./stacks/${process.argv[2]}.mjs`);

for await (const line of readline.createInterface({ input: process.stdin })) {
  const scene = JSON.parse(line);
  const ask = async (tools, signal) => await answer(scene, tools, signal);
  const tools = offered(scene, ask);
  const answered = scene.hedge ? hedged((signal) => ask(tools, signal)) : ask(tools);
  console.log(JSON.stringify({ error: await answered.then(() => "", String) }));
}
