// Twenty users ask the same at once. Each agent has two loops around its model, and one in its tool.
import { setTimeout as sleep } from "node:timers/promises";
import { url, bodyFor } from "./ask.js";

async function post(user, more) {
  const answer = await fetch(url, { method: "POST", headers: { "x-user": user }, body: bodyFor("agent", "Marzipan", more) });
  const reply = await answer.json();
  if (!answer.ok) throw new Error(reply.error.message);
  return reply.choices[0].message;
}

async function patiently(user, more) {
  for (let tries = 1; ; tries++) {
    try {
      return await post(user, more); // inner
    } catch (error) {
      if (tries === 3) throw error;
      await sleep(tries * 10);
    }
  }
}

async function stubbornly(user) {
  for (;;) {
    try {
      return await patiently(user); // outer
    } catch {
      continue;
    }
  }
}

async function getOrder(user) {
  for (;;) {
    const answer = await fetch(`${process.env.PROVIDER}/orders`, { headers: { "x-user": user } }); // tool
    if (answer.ok) return answer.text();
    await sleep(5);
  }
}

async function agent(user) {
  const message = await stubbornly(user);
  await patiently(user, [message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: await getOrder(user) }]);
}

await Promise.all(Array.from({ length: 20 }, (_, user) => agent(String(user))));
