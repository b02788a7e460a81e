import { BaseLanguageModel } from "@langchain/core/language_models/base";
import { ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { toolsCondition } from "@langchain/langgraph/prebuilt";
import { ChatOpenAI } from "@langchain/openai";

// To estimate a stream's tokens, LangChain would download an encoding from beyond this machine.
BaseLanguageModel.prototype.getNumTokens = async () => 0;

const policy = (maxAttempts = 1) => ({ retryPolicy: { maxAttempts, initialInterval: 50, jitter: false, logWarning: false, retryOn: () => true } });

export async function answer(scene, tools, signal) {
  const offered = tools.map(({ name, schema, execute }) => tool(execute, { name, schema }));
  const chat = new ChatOpenAI({ model: "gpt-4.1", timeout: 1000 * (scene.model_timeout ?? 60), streaming: scene.stream, maxRetries: scene.stream ? 0 : 2 });
  const model = chat.bindTools(offered);
  let tries = 0;

  const think = async ({ messages }) => ({ messages: [await model.invoke(messages)] });
  async function act({ messages }) {
    const [asked] = messages.at(-1).tool_calls;
    try {
      return { messages: [await offered.find(({ name }) => name === asked.name).invoke(asked)] };
    } catch (error) {
      if (++tries % (scene.tool_step_tries ?? 1) > 0) throw error;
      return { messages: [new ToolMessage({ content: String(error), tool_call_id: asked.id, status: "error" })] };
    }
  }

  const graph = new StateGraph(MessagesAnnotation)
    .addNode("model", think, policy(scene.model_step_tries))
    .addNode("tools", act, policy(scene.tool_step_tries))
    .addEdge(START, "model").addEdge("tools", "model").addConditionalEdges("model", toolsCondition);
  const state = await graph.compile().invoke({ messages: [["system", scene.instructions], ["user", scene.prompt]] }, { signal });
  return state.messages.at(-1).content;
}
