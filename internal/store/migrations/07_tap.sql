-- +goose NO TRANSACTION
-- +goose Up

-- What is known of each tap record's place, for as long as telemetry may still claim it.
-- A change is written here first, with a due time, and then to the evidence: a crash between
-- the two only repeats the second.
CREATE TABLE IF NOT EXISTS tap_requests
(
    end     Int64 CODEC(Delta, ZSTD(1)),
    id      FixedString(8) CODEC(NONE),
    step    UInt8,
    updated DateTime('UTC') DEFAULT now() CODEC(Delta, ZSTD(1)),

    -- Times are Unix nanoseconds by the tap's clock. A due of 0 is never.
    start   Int64 CODEC(Delta, ZSTD(1)),
    settles Int64 CODEC(Delta, ZSTD(1)),
    due     Int64 CODEC(ZSTD(1)),

    home  FixedString(16),
    chain FixedString(16),
    -- Zeros until the request is joined to a run other than its home.
    run         FixedString(16),
    run_start   Int64,
    attempt_end Int64,

    fingerprint   String CODEC(ZSTD(1)),
    upstream      LowCardinality(String),
    model         LowCardinality(String),
    response_id   String CODEC(ZSTD(1)),
    request_id    String CODEC(ZSTD(1)),
    failed        Bool,
    input_tokens  Int64,
    cached_tokens Int64,
    output_tokens Int64,
    -- The record as JSON, from which its revisions are made.
    record String CODEC(ZSTD(1)),

    INDEX by_due due TYPE minmax GRANULARITY 1,
    INDEX by_updated updated TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(step)
PARTITION BY intDiv(end, 86400000000000)
ORDER BY (end, id)
TTL updated + INTERVAL 7 DAY
SETTINGS index_granularity = 1024, ttl_only_drop_parts = 1;
