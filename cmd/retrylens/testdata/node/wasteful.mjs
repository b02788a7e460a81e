// One agent searches for the same thing until it is told to stop. Its first pass fails halfway, and is started over.
import { url, bodyFor } from "./ask.js";

async function agent() {
  for (const history = []; ; ) {
    const answer = await fetch(url, { method: "POST", body: bodyFor("searcher", "Marzipan", history) }); // turn
    const { message } = (await answer.json()).choices[0];
    if (!message.tool_calls) return;
    history.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content: "Nothing was found." });
  }
}

async function job() {
  for (;;) {
    try {
      return await agent(); // pass
    } catch {
      continue;
    }
  }
}

await job();
