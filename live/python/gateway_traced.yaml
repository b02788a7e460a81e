# The proxy of gateway.yaml, with its own spans.
include: [gateway.yaml]
litellm_settings:
  callbacks: [otel]
