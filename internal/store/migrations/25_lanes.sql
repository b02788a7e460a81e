-- +goose NO TRANSACTION
-- +goose Up

-- Large runs are audited in a lane of their own.
ALTER TABLE touches ADD COLUMN IF NOT EXISTS large Bool;
