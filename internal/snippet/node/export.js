// npm install @opentelemetry/api @opentelemetry/sdk-node
// Require first. Set OTEL_SERVICE_NAME and OTEL_EXPORTER_OTLP_ENDPOINT.
const { NodeSDK, tracing } = require("@opentelemetry/sdk-node");

new NodeSDK({ sampler: new tracing.AlwaysOnSampler(), metricReaders: [] }).start();
