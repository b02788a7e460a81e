-- +goose NO TRANSACTION
-- +goose Up

-- Every stop, and every lifting of one. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS stops
(
    id     String,
    at     DateTime64(9, 'UTC') DEFAULT now64(9),
    lifted Bool,
    -- The API's JSON of the stop.
    definition String
)
ENGINE = MergeTree
ORDER BY (id, at);
