# Needs three secrets in .env; docs/reference/deployment.md has the command that makes them.
name: retrylens

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.7.5.10
    user: "101:101"
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: retrylens
      CLICKHOUSE_USER: retrylens
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?see docs/reference/deployment.md}
    ulimits:
      nofile: 262144
    volumes:
      - clickhouse:/var/lib/clickhouse
    healthcheck:
      # By name, because a first start answers on loopback while it is still setting up.
      test: [CMD, wget, --quiet, --spider, "http://clickhouse:8123/ping"]
      interval: 5s
      retries: 24

  retrylens:
    build:
      context: .
      target: retrylens
    user: "10001:10001"
    restart: unless-stopped
    stop_grace_period: 30s
    depends_on:
      clickhouse:
        condition: service_healthy
    environment:
      RETRYLENS_CLICKHOUSE: clickhouse://retrylens:${CLICKHOUSE_PASSWORD:?see docs/reference/deployment.md}@clickhouse:9000/retrylens
      RETRYLENS_TOKEN: ${RETRYLENS_TOKEN:?see docs/reference/deployment.md}
      RETRYLENS_INGEST_TOKEN: ${RETRYLENS_INGEST_TOKEN:?see docs/reference/deployment.md}
      RETRYLENS_PUBLIC_URL: ${RETRYLENS_PUBLIC_URL:-http://localhost:8080}
    ports:
      - 127.0.0.1:8080:8080
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8080/readyz"]
      interval: 5s
      retries: 24

  # Starts without retrylens, and queues until that answers.
  collector:
    build:
      context: .
      target: collector
    user: "10001:10001"
    restart: unless-stopped
    mem_limit: 640m
    environment:
      OTLP_HTTP: 0.0.0.0:4318
      OTLP_GRPC: 0.0.0.0:4317
      QUEUE_DIR: /var/lib/otelcol
      RETRYLENS_OTLP_URL: http://retrylens:4318
      RETRYLENS_INGEST_TOKEN: ${RETRYLENS_INGEST_TOKEN:?see docs/reference/deployment.md}
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    volumes:
      - ./otel-collector.yaml:/etc/otel-collector.yaml:ro
      - collector:/var/lib/otelcol
    healthcheck:
      test: [CMD, curl, --fail, --silent, --json, "{}", "http://127.0.0.1:4318/v1/traces"]
      interval: 10s

volumes:
  clickhouse:
  collector:
