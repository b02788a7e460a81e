# The collector as the benchmark's peer. Like retrylens, it answers an export only once it is stored.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP}
        max_request_body_size: 67108864
        # A busy machine must not turn a slow insert into a broken connection.
        write_timeout: 0s
exporters:
  clickhouse:
    endpoint: ${env:DSN}
    async_insert: false
    # Compression only costs CPU on loopback.
    compress: none
    timeout: 5m
    sending_queue:
      wait_for_result: true
      block_on_overflow: true
      num_consumers: 4
      sizer: items
      queue_size: 1000000
      batch:
        sizer: items
        min_size: ${env:BATCH}
        flush_timeout: ${env:WAIT}
service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [clickhouse]
