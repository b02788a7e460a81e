// An OpenAI loop whose tools are on an MCP server.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { stepped } from "../tools.mjs";
import * as openai from "./openai.mjs";

async function overMCP(scene, tools, name, input) {
  const [server, client] = [new McpServer({ name: "shop", version: "1" }), new Client({ name: "agent", version: "1" })];
  for (const tool of tools) {
    server.registerTool(tool.name, { inputSchema: tool.schema }, async (given) => ({ content: [{ type: "text", text: await stepped(scene, tool, given) }] }));
  }
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  return (await client.callTool({ name, arguments: input })).content[0].text;
}

export const answer = async (scene, tools, signal) => await openai.answer(scene, tools, signal, overMCP);
