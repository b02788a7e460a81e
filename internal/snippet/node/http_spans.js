// npm install @opentelemetry/instrumentation @opentelemetry/instrumentation-undici @opentelemetry/instrumentation-http
// Require before any HTTP client. Covers fetch, and all that is built on node:http.
const { registerInstrumentations } = require("@opentelemetry/instrumentation");
const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
const { UndiciInstrumentation } = require("@opentelemetry/instrumentation-undici");

const headers = {
  requestHeaders: ["idempotency-key", "x-stainless-retry-count"],
  responseHeaders: ["retry-after", "retry-after-ms"],
};
const mark = () => ({ "retrylens.http.complete": true });

registerInstrumentations({
  instrumentations: [
    new UndiciInstrumentation({ headersToSpanAttributes: headers, startSpanHook: mark }),
    new HttpInstrumentation({ headersToSpanAttributes: { client: headers }, startOutgoingSpanHook: mark }),
  ],
});
