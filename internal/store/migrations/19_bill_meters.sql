-- +goose NO TRANSACTION
-- +goose Up

-- A line of a cloud's bill keeps its meter and quantity, so that a mapping made later applies to it.
ALTER TABLE bill_lines
    ADD COLUMN IF NOT EXISTS meter LowCardinality(String),
    ADD COLUMN IF NOT EXISTS meter_kind LowCardinality(String),
    ADD COLUMN IF NOT EXISTS has_meter_tokens Bool,
    ADD COLUMN IF NOT EXISTS meter_tokens Int64;

-- What people said that a meter stands for. The latest row of a meter holds, and one with no kind withdraws it.
CREATE TABLE IF NOT EXISTS bill_meters
(
    meter String,
    at    DateTime64(9, 'UTC'),
    model String,
    kind  LowCardinality(String)
)
ENGINE = MergeTree
ORDER BY (meter, at);
