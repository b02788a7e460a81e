// npm install @opentelemetry/instrumentation-openai
// Require before openai.
const { OpenAIInstrumentation } = require("@opentelemetry/instrumentation-openai");

new OpenAIInstrumentation();
