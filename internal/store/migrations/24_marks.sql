-- +goose NO TRANSACTION
-- +goose Up

-- A mark says that a run has a summary under a sparse key, such as a response id. Hardly any such
-- key comes up in two runs, so a mark is all that is stored until one does.
CREATE TABLE IF NOT EXISTS marks
(
    -- Both are hashes: 48 bits of the key's, and 32 of the run's id.
    key     UInt64 CODEC(Delta, ZSTD(1)),
    run     UInt32 CODEC(NONE),
    -- The run's anchor in minutes, or 0 if its summaries are filed.
    minute  UInt32 CODEC(T64, ZSTD(1)),
    -- The end of the day on which the run arrived.
    arrived DateTime('UTC') CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(arrived)
ORDER BY (key, run, minute)
SETTINGS index_granularity = 1024, min_compress_block_size = 8192, merge_selector_base = 8,
    ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1;
