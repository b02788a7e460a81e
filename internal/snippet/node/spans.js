// await agentRun("support", ticketId, () => ...);  await toolCall(name, args, () => ...);
const { SpanStatusCode, trace } = require("@opentelemetry/api");

/** @type {<T>(name: string, attributes: Record<string, string>, work: () => Promise<T>) => Promise<T>} */
const inSpan = (name, attributes, work) =>
  trace.getTracer("agent").startActiveSpan(name, { attributes }, async (span) => {
    try {
      return await work();
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: String(error) });
      throw error;
    } finally {
      span.end();
    }
  });

/** @type {<T>(name: string, taskId: string, work: () => Promise<T>) => Promise<T>} */
exports.agentRun = (name, taskId, work) => inSpan(name, { "retrylens.task.id": taskId }, work);

/** @type {<T>(name: string, args: object, work: () => Promise<T>) => Promise<T>} */
exports.toolCall = (name, args, work) =>
  inSpan(`execute_tool ${name}`, {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.call.arguments": JSON.stringify(args),
  }, work);
