-- +goose NO TRANSACTION
-- +goose Up

-- A run's scope beside its service and user, under the keys that filters use.
ALTER TABLE runs
    ADD COLUMN IF NOT EXISTS tags.key Array(LowCardinality(String)),
    ADD COLUMN IF NOT EXISTS tags.value Array(LowCardinality(String));

-- The API's JSON of the scope.
ALTER TABLE mutes ADD COLUMN IF NOT EXISTS scope String DEFAULT '{}';
ALTER TABLE silences ADD COLUMN IF NOT EXISTS scope String DEFAULT '{}';
