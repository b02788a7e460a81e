// npm install @opentelemetry/instrumentation-undici @opentelemetry/instrumentation-http
// Require before any HTTP client. Covers fetch, and all that is built on node:http.
const { HttpInstrumentation } = require("@opentelemetry/instrumentation-http");
const { UndiciInstrumentation } = require("@opentelemetry/instrumentation-undici");

const headers = {
  requestHeaders: ["idempotency-key", "x-stainless-retry-count"],
  responseHeaders: ["retry-after", "retry-after-ms"],
};
const mark = () => ({ "retrylens.http.complete": true });

new UndiciInstrumentation({ headersToSpanAttributes: headers, startSpanHook: mark });
new HttpInstrumentation({ headersToSpanAttributes: { client: headers }, startOutgoingSpanHook: mark });
