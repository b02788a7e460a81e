// npm install @opentelemetry/instrumentation @opentelemetry/instrumentation-openai
// Require before openai. To import that, add --experimental-loader=@opentelemetry/instrumentation/hook.mjs.
const { registerInstrumentations } = require("@opentelemetry/instrumentation");
const { OpenAIInstrumentation } = require("@opentelemetry/instrumentation-openai");

registerInstrumentations({ instrumentations: [new OpenAIInstrumentation()] });
