-- +goose NO TRANSACTION
-- +goose Up

-- What runs have to tell each other, as internal/audit/crossrun summarises it: one row for each key
-- that a summary is filed under. A key's time is cut into periods, so a lookup reads no older rows.
-- One more row a run lists its others, so that its next audit can withdraw them.
CREATE TABLE IF NOT EXISTS summaries
(
    period  Int64 CODEC(ZSTD(1)),
    key     Int64 CODEC(Delta, ZSTD(1)),
    at      Int64 CODEC(T64, ZSTD(1)),
    run     FixedString(16) CODEC(ZSTD(1)),
    -- Tells apart a run's rows of the same key and time.
    nth     UInt32 CODEC(ZSTD(1)),
    version UInt64 CODEC(ZSTD(1)),
    arrived DateTime('UTC') CODEC(ZSTD(1)),
    withdrawn Bool CODEC(ZSTD(1)),
    -- As internal/store/compact writes it.
    body    String CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (period, key, at, run, nth)
SETTINGS index_granularity = 512, min_compress_block_size = 16384, merge_with_ttl_timeout = 86400, materialize_ttl_recalculate_only = 1;

-- Two processes can choose the same id in the same millisecond, but each has a writer of its own.
-- Large runs are audited in a lane of their own.
ALTER TABLE touches ADD COLUMN IF NOT EXISTS writer UInt64 AFTER id, ADD COLUMN IF NOT EXISTS large Bool, MODIFY ORDER BY (id, writer);
