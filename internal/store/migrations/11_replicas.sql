-- +goose NO TRANSACTION
-- +goose Up

-- The last heartbeat of each serve that shares this database.
CREATE TABLE IF NOT EXISTS replicas
(
    id   UInt64,
    seen DateTime64(9, 'UTC') DEFAULT now64(9),
    -- The jobs that it offers to do for all.
    jobs Array(String),
    gone Bool
)
ENGINE = ReplacingMergeTree(seen)
ORDER BY id
TTL toDateTime(seen) + INTERVAL 1 DAY;
