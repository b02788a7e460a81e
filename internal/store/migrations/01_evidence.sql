-- +goose NO TRANSACTION
-- +goose Up

-- One row a parcel: some records of one trace, as internal/parcel packs them.
--
-- Evidence is ordered by commit, not by its own clock, so a batch is one contiguous range
-- however old or skewed its spans are, and retention drops whole parts. Parts hardly overlap, so
-- they are merged many at a time, which rewrites each row less often, and once more when their day is past.
CREATE TABLE IF NOT EXISTS evidence
(
    touch    UInt64 CODEC(ZSTD(1)),
    trace    FixedString(16) CODEC(NONE),
    arrived  DateTime('UTC') CODEC(ZSTD(1)),
    records  UInt32 CODEC(T64, LZ4),
    start_ns Int64 CODEC(T64, LZ4),
    shared   Array(LowCardinality(String)) CODEC(ZSTD(1)),
    texts    String CODEC(ZSTD(1)),
    numbers  String CODEC(NONE)
)
ENGINE = MergeTree
PARTITION BY toDate(arrived)
ORDER BY (touch, trace)
SETTINGS index_granularity = 128,
    min_parts_to_merge_at_once = 24, merge_selector_base = 20,
    min_age_to_force_merge_seconds = 86400, min_age_to_force_merge_on_partition_only = 1,
    ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1;

-- A touch asks for an audit of some traces. Each new state is a row with a higher step.
CREATE TABLE IF NOT EXISTS touches
(
    id      UInt64,
    step    UInt8,
    cause   UInt8,
    arrived DateTime('UTC'),
    due     DateTime64(3, 'UTC'),
    -- The arrays have one element a trace.
    traces  Array(FixedString(16)),
    anchors Array(UInt32),
    records Array(UInt32),
    bytes   Array(UInt32)
)
ENGINE = ReplacingMergeTree(step)
ORDER BY id
TTL toDateTime(due) + INTERVAL 10 MINUTE DELETE WHERE step = 255
SETTINGS index_granularity = 256, merge_with_ttl_timeout = 600;

-- A piece is what one commit stored of one trace. It leads from a trace id to the
-- keys of its evidence and of its run.
CREATE TABLE IF NOT EXISTS pieces
(
    trace   FixedString(16) CODEC(NONE),
    touch   UInt64 CODEC(ZSTD(1)),
    arrived DateTime('UTC') CODEC(ZSTD(1)),
    anchor  UInt32 CODEC(ZSTD(1)),
    records UInt32 CODEC(T64, LZ4),
    bytes   UInt32 CODEC(T64, LZ4)
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(arrived)
ORDER BY (trace, touch)
SETTINGS index_granularity = 512, min_compress_block_size = 8192,
    ttl_only_drop_parts = 1, materialize_ttl_recalculate_only = 1;
