-- +goose NO TRANSACTION
-- +goose Up

-- A run that was audited before loops were known has none, until it is audited again.
ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS loop_cost_usd Decimal(38, 18),
    ADD COLUMN IF NOT EXISTS inferred_repeated_cost_usd Decimal(38, 18),
    ADD COLUMN IF NOT EXISTS has_passes Bool,
    ADD COLUMN IF NOT EXISTS targets.loop_cost_usd Array(Decimal(38, 18)) DEFAULT arrayWithConstant(length(targets.calls), toDecimal128(0, 18)),
    ADD COLUMN IF NOT EXISTS charges.loop_cost_usd Array(Decimal(38, 18)) DEFAULT arrayWithConstant(length(charges.retries), toDecimal128(0, 18));
