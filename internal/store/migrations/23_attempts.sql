-- +goose NO TRANSACTION
-- +goose Up

-- In format 1, detail is the whole run. In format 2 it is only what no other column holds.
-- The columns after format are empty in a row of format 1, until UpgradeRuns has written it again.
ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS format UInt8 DEFAULT 1,
    -- Its summaries under sparse keys have only marks, so they are made from this row when they are needed.
    ADD COLUMN IF NOT EXISTS unfiled Bool,
    -- A call is its position in the run, from 1. A wait of -1 is none or unknown, and a span id of zeros is none.
    ADD COLUMN IF NOT EXISTS model_tries.call Array(UInt32) DEFAULT arrayWithConstant(length(model_tries.opens), toUInt32(0)),
    ADD COLUMN IF NOT EXISTS model_tries.layer Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(model_tries.opens), ''),
    ADD COLUMN IF NOT EXISTS model_tries.class Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(model_tries.opens), ''),
    ADD COLUMN IF NOT EXISTS model_tries.cause Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(model_tries.opens), ''),
    ADD COLUMN IF NOT EXISTS model_tries.status Array(Int64) DEFAULT arrayWithConstant(length(model_tries.opens), toInt64(0)),
    ADD COLUMN IF NOT EXISTS model_tries.wait_ns Array(Int64) DEFAULT arrayWithConstant(length(model_tries.opens), toInt64(-1)),
    ADD COLUMN IF NOT EXISTS model_tries.silent Array(Bool) DEFAULT arrayWithConstant(length(model_tries.opens), false),
    ADD COLUMN IF NOT EXISTS model_tries.span_id Array(FixedString(8)) DEFAULT arrayWithConstant(length(model_tries.opens), toFixedString('', 8)),
    ADD COLUMN IF NOT EXISTS tool_tries.call Array(UInt32) DEFAULT arrayWithConstant(length(tool_tries.opens), toUInt32(0)),
    ADD COLUMN IF NOT EXISTS tool_tries.layer Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(tool_tries.opens), ''),
    ADD COLUMN IF NOT EXISTS tool_tries.class Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(tool_tries.opens), ''),
    ADD COLUMN IF NOT EXISTS tool_tries.cause Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(tool_tries.opens), ''),
    ADD COLUMN IF NOT EXISTS tool_tries.status Array(Int64) DEFAULT arrayWithConstant(length(tool_tries.opens), toInt64(0)),
    ADD COLUMN IF NOT EXISTS tool_tries.wait_ns Array(Int64) DEFAULT arrayWithConstant(length(tool_tries.opens), toInt64(-1)),
    ADD COLUMN IF NOT EXISTS tool_tries.silent Array(Bool) DEFAULT arrayWithConstant(length(tool_tries.opens), false),
    ADD COLUMN IF NOT EXISTS tool_tries.span_id Array(FixedString(8)) DEFAULT arrayWithConstant(length(tool_tries.opens), toFixedString('', 8));

ALTER TABLE runs
    MODIFY COLUMN `model_tries.start` CODEC(Delta(8), ZSTD(1)),
    MODIFY COLUMN `tool_tries.start` CODEC(Delta(8), ZSTD(1));

-- Most columns hold small counts, which ZSTD stores in a third of the bytes that LZ4 takes.
ALTER TABLE runs MODIFY SETTING default_compression_codec = 'ZSTD(1)';
