-- +goose NO TRANSACTION
-- +goose Up

-- A run that is already stored reads as zero in these, until it is audited again.
ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS loop_cost_usd Decimal(38, 18),
    ADD COLUMN IF NOT EXISTS inferred_repeated_cost_usd Decimal(38, 18),
    ADD COLUMN IF NOT EXISTS has_passes Bool,
    ADD COLUMN IF NOT EXISTS cost_at_most_attempts Int64,
    ADD COLUMN IF NOT EXISTS cost_at_least_attempts Int64,
    ADD COLUMN IF NOT EXISTS targets.cost_at_most Array(UInt32) DEFAULT arrayWithConstant(length(targets.calls), toUInt32(0)),
    ADD COLUMN IF NOT EXISTS targets.cost_at_least Array(UInt32) DEFAULT arrayWithConstant(length(targets.calls), toUInt32(0)),
    ADD COLUMN IF NOT EXISTS targets.loop_cost_usd Array(Decimal(38, 18)) DEFAULT arrayWithConstant(length(targets.calls), toDecimal128(0, 18)),
    ADD COLUMN IF NOT EXISTS charges.loop_cost_usd Array(Decimal(38, 18)) DEFAULT arrayWithConstant(length(charges.retries), toDecimal128(0, 18));
