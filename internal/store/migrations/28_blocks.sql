-- +goose NO TRANSACTION
-- +goose Up

-- What budgets and stops did to a run, and whether they could. An older run has neither until it is audited again.
ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS passage LowCardinality(String),
    ADD COLUMN IF NOT EXISTS blocks.source Array(LowCardinality(String)),
    ADD COLUMN IF NOT EXISTS blocks.observed Array(Bool),
    ADD COLUMN IF NOT EXISTS blocks.requests Array(Int64),
    ADD COLUMN IF NOT EXISTS blocks.cost_usd Array(Decimal(38, 18));
