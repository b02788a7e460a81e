-- +goose NO TRANSACTION
-- +goose Up

-- The runs of a day or an hour, added up by package query. A row counts only while its rows and stamps
-- are those of the runs. It is made again when it is missing, so it is in no backup, and may expire early.
CREATE TABLE IF NOT EXISTS rollups
(
    -- A hash of what was added up.
    facts  UInt64,
    since  UInt32,
    rows   UInt64,
    stamps UInt64,
    made   DateTime('UTC') DEFAULT now(),
    -- False where the groups were too many to keep.
    useful Bool,
    groups Array(Tuple(
        at DateTime64(9, 'UTC'), first DateTime64(9, 'UTC'), last DateTime64(9, 'UTC'),
        service LowCardinality(String), tag_keys Array(LowCardinality(String)), tag_values Array(LowCardinality(String)),
        is_run Bool, drill LowCardinality(String), set_aside String, breaker_trips Int64,
        keys Array(LowCardinality(String)), counts Array(Int64), amounts Array(Decimal(38, 18))
    )) CODEC(ZSTD(1))
)
ENGINE = ReplacingMergeTree
ORDER BY (facts, since)
TTL made + INTERVAL 7 DAY
SETTINGS index_granularity = 8;
