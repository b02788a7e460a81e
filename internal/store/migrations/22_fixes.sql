-- +goose NO TRANSACTION
-- +goose Up

-- Every time that a finding was marked fixed, or the mark taken back. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS fixes
(
    id      String,
    at      DateTime64(9, 'UTC') DEFAULT now64(9),
    removed Bool,
    -- The API's JSON of the fix.
    definition String
)
ENGINE = MergeTree
ORDER BY (id, at);
