// npm install @opentelemetry/api @opentelemetry/sdk-node
// Require first. Set OTEL_SERVICE_NAME and OTEL_EXPORTER_OTLP_ENDPOINT.
// Beside ES modules, name these files .cjs, and load them with node --require.
const { NodeSDK, tracing } = require("@opentelemetry/sdk-node");

const sdk = new NodeSDK({ sampler: new tracing.AlwaysOnSampler(), metricReaders: [] });
sdk.start();
// A script can end before its spans are sent. Before process.exit(), await sdk.shutdown() yourself.
process.once("beforeExit", () => sdk.shutdown().catch(console.error));

module.exports = sdk;
