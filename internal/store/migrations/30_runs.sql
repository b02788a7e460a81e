-- +goose NO TRANSACTION
-- +goose Up

-- One statement makes all changes, since each ALTER of a table this wide takes a twentieth of a second.
ALTER TABLE runs
    -- In format 1, detail is the whole run. In format 2 it is only what no other column holds.
    -- A row of format 1 has only defaults in these columns, until UpgradeRuns has written it again.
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
    ADD COLUMN IF NOT EXISTS tool_tries.span_id Array(FixedString(8)) DEFAULT arrayWithConstant(length(tool_tries.opens), toFixedString('', 8)),

    -- The run's scope beside its service and user, under the keys that filters use.
    ADD COLUMN IF NOT EXISTS tags.key Array(LowCardinality(String)),
    ADD COLUMN IF NOT EXISTS tags.value Array(LowCardinality(String)),

    -- Waste beside retry cost, and how sure the costs are.
    ADD COLUMN IF NOT EXISTS loop_cost_usd Decimal(38, 18),
    ADD COLUMN IF NOT EXISTS inferred_repeated_cost_usd Decimal(38, 18),
    ADD COLUMN IF NOT EXISTS has_passes Bool,
    ADD COLUMN IF NOT EXISTS cost_at_most_attempts Int64,
    ADD COLUMN IF NOT EXISTS cost_at_least_attempts Int64,
    ADD COLUMN IF NOT EXISTS targets.cost_at_most Array(UInt32) DEFAULT arrayWithConstant(length(targets.calls), toUInt32(0)),
    ADD COLUMN IF NOT EXISTS targets.cost_at_least Array(UInt32) DEFAULT arrayWithConstant(length(targets.calls), toUInt32(0)),
    ADD COLUMN IF NOT EXISTS targets.loop_cost_usd Array(Decimal(38, 18)) DEFAULT arrayWithConstant(length(targets.calls), toDecimal128(0, 18)),
    ADD COLUMN IF NOT EXISTS charges.loop_cost_usd Array(Decimal(38, 18)) DEFAULT arrayWithConstant(length(charges.retries), toDecimal128(0, 18)),
    -- The default counts the retried model attempts with no whole cost.
    ADD COLUMN IF NOT EXISTS uncosted_retry_attempts Int64 DEFAULT arrayCount(
        (next, unpriced, reported) -> next = 0 AND (unpriced OR reported IN ('broken', 'unreported')),
        arrayShiftLeft(model_tries.opens, 1, 1), model_tries.unpriced, model_tries.reported),
    ADD COLUMN IF NOT EXISTS uncosted_loop_attempts Int64,
    ADD COLUMN IF NOT EXISTS targets.uncosted_retries Array(UInt32) DEFAULT arrayMap(
        (retries, gaps) -> toUInt32(least(retries, toInt64(gaps), uncosted_retry_attempts)),
        targets.attempts - targets.calls, targets.unpriced + targets.usage_missing),
    ADD COLUMN IF NOT EXISTS targets.uncosted_loops Array(UInt32) DEFAULT arrayWithConstant(length(targets.calls), toUInt32(0)),
    -- The library whose error a breaker event was read from. Empty for a breaker's own event.
    ADD COLUMN IF NOT EXISTS breaker_events.library Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(breaker_events.at), ''),

    -- What budgets and stops did to the run, and whether they could.
    ADD COLUMN IF NOT EXISTS passage LowCardinality(String),
    ADD COLUMN IF NOT EXISTS blocks.source Array(LowCardinality(String)),
    ADD COLUMN IF NOT EXISTS blocks.observed Array(Bool),
    ADD COLUMN IF NOT EXISTS blocks.requests Array(Int64),
    ADD COLUMN IF NOT EXISTS blocks.cost_usd Array(Decimal(38, 18)),

    -- Amounts have far fewer places than their type, and counts far fewer bits.
    MODIFY COLUMN `model_tries.start` CODEC(Delta(8), ZSTD(1)),
    MODIFY COLUMN `tool_tries.start` CODEC(Delta(8), ZSTD(1)),
    MODIFY COLUMN cost_usd CODEC(GCD, ZSTD(1)),
    MODIFY COLUMN retry_cost_usd CODEC(GCD, ZSTD(1)),
    MODIFY COLUMN `targets.cost_usd` CODEC(GCD, ZSTD(1)),
    MODIFY COLUMN `model_tries.cost_usd` CODEC(GCD, ZSTD(1)),
    MODIFY COLUMN duration_ns CODEC(T64, ZSTD(1)),
    MODIFY COLUMN input_tokens CODEC(T64, ZSTD(1)),
    MODIFY COLUMN output_tokens CODEC(T64, ZSTD(1)),
    MODIFY COLUMN `model_tries.duration_ns` CODEC(T64, ZSTD(1)),
    MODIFY COLUMN `tool_tries.duration_ns` CODEC(T64, ZSTD(1)),
    MODIFY COLUMN `model_tries.input_tokens` CODEC(T64, ZSTD(1)),
    MODIFY COLUMN `model_tries.output_tokens` CODEC(T64, ZSTD(1));

-- Most columns hold small counts, which ZSTD stores in a third of the bytes that LZ4 takes.
ALTER TABLE runs MODIFY SETTING default_compression_codec = 'ZSTD(1)';

ALTER TABLE evidence MODIFY COLUMN numbers CODEC(ZSTD(1));
