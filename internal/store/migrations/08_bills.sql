-- +goose NO TRANSACTION
-- +goose Up

-- An import is written after its lines, so lines without one are never read. Undoing it adds
-- a row. Nothing is overwritten: which lines count is settled when they are read.
CREATE TABLE IF NOT EXISTS bill_imports
(
    id     String,
    undone UInt8,
    at     DateTime64(9, 'UTC'),
    -- The API's JSON of the import.
    json   String
)
ENGINE = ReplacingMergeTree(undone)
ORDER BY id;

CREATE TABLE IF NOT EXISTS bill_lines
(
    import_id LowCardinality(String),
    start     DateTime64(9, 'UTC'),
    end       DateTime64(9, 'UTC'),
    provider  LowCardinality(String),
    model     LowCardinality(String),
    item      LowCardinality(String),
    key       LowCardinality(String),
    project   LowCardinality(String),
    workspace LowCardinality(String),
    call_id   String CODEC(ZSTD(1)),
    tier      LowCardinality(String),
    long_context Bool,

    has_requests Bool,
    requests     Int64,
    has_usage    Bool,
    input_tokens          Int64,
    output_tokens         Int64,
    cache_read_tokens     Int64,
    cache_write_tokens    Int64,
    cache_write_1h_tokens Int64,
    has_cost     Bool,
    cost_usd     Decimal(38, 18)
)
ENGINE = MergeTree
ORDER BY (import_id, start);
