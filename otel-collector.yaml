# Takes OTLP from agents and passes all of it on to retrylens, through a queue on disk.
# There is no sampling, since a dropped span is an attempt that is never counted, and no batch
# processor, which would acknowledge spans while they are only in memory.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_HTTP:-127.0.0.1:4318}
        max_request_body_size: 67108864
      grpc:
        endpoint: ${env:OTLP_GRPC:-127.0.0.1:4317}
        max_recv_msg_size_mib: 64

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
    spike_limit_mib: 128

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR}
    fsync: true

exporters:
  otlp_http:
    endpoint: ${env:RETRYLENS_OTLP_URL}
    headers:
      Authorization: Bearer ${env:RETRYLENS_INGEST_TOKEN}
    retry_on_failure:
      initial_interval: 1s
      max_interval: 15s
      # Never give up: the default drops a batch after five minutes.
      max_elapsed_time: 0s
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 4294967296

service:
  extensions: [file_storage]
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    # retrylens drops metrics. Taking them keeps a default SDK from logging errors.
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
