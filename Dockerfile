FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /retrylens ./cmd/retrylens

# retrylens links glibc, and the health checks need curl.
FROM debian:12.11-slim AS base
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl \
 && rm -rf /var/lib/apt/lists/*

FROM otel/opentelemetry-collector-contrib:0.165.0 AS upstream-collector

# The upstream image has no folder that its user can write, and nothing to run a health check with.
FROM base AS collector
COPY --from=upstream-collector /otelcol-contrib /usr/local/bin/otelcol
RUN install -d -o 10001 -g 10001 /var/lib/otelcol
USER 10001:10001
ENTRYPOINT ["otelcol"]
CMD ["--config=/etc/otel-collector.yaml"]

# Holds no built-in ClickHouse: set RETRYLENS_CLICKHOUSE.
FROM base AS retrylens
COPY --from=build /retrylens /usr/local/bin/retrylens
USER 10001:10001
ENV RETRYLENS_LISTEN=0.0.0.0:8080 RETRYLENS_OTLP_HTTP=0.0.0.0:4318 RETRYLENS_OTLP_GRPC=0.0.0.0:4317
EXPOSE 8080 4317 4318
ENTRYPOINT ["retrylens"]
CMD ["serve"]
