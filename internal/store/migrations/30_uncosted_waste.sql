-- +goose NO TRANSACTION
-- +goose Up

-- Of a run that is already stored, the retried model attempts with no whole cost are counted.
ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS uncosted_retry_attempts Int64 DEFAULT arrayCount(
        (next, unpriced, reported) -> next = 0 AND (unpriced OR reported IN ('broken', 'unreported')),
        arrayShiftLeft(model_tries.opens, 1, 1), model_tries.unpriced, model_tries.reported),
    ADD COLUMN IF NOT EXISTS uncosted_loop_attempts Int64,
    ADD COLUMN IF NOT EXISTS targets.uncosted_retries Array(UInt32) DEFAULT arrayMap(
        (retries, gaps) -> toUInt32(least(retries, toInt64(gaps), uncosted_retry_attempts)),
        targets.attempts - targets.calls, targets.unpriced + targets.usage_missing),
    ADD COLUMN IF NOT EXISTS targets.uncosted_loops Array(UInt32) DEFAULT arrayWithConstant(length(targets.calls), toUInt32(0)),
    -- The library whose error a breaker event was read from. Empty for a breaker's own event.
    ADD COLUMN IF NOT EXISTS breaker_events.library Array(LowCardinality(String)) DEFAULT arrayWithConstant(length(breaker_events.at), '');
