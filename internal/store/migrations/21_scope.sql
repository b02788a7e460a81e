-- +goose NO TRANSACTION
-- +goose Up

-- The API's JSON of the scope.
ALTER TABLE mutes ADD COLUMN IF NOT EXISTS scope String DEFAULT '{}';
ALTER TABLE silences ADD COLUMN IF NOT EXISTS scope String DEFAULT '{}';
