// npm install @opentelemetry/instrumentation-openai
// Require before openai. To import that, add --experimental-loader=@opentelemetry/instrumentation/hook.mjs.
const { OpenAIInstrumentation } = require("@opentelemetry/instrumentation-openai");

new OpenAIInstrumentation();
