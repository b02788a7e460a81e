-- +goose NO TRANSACTION
-- +goose Up

-- Who began a change under a name, and how it ended. Of two claims the first to commit goes first,
-- as in case_history. The TTL is a day longer than store.ClaimsLast.
CREATE TABLE IF NOT EXISTS claims
(
    name   String,
    token  UInt64,
    step   Enum8('begun' = 1, 'withdrawn' = 2, 'ended' = 3),
    at     DateTime64(9, 'UTC'),
    author String,
    answer String
)
ENGINE = MergeTree
ORDER BY (name, token)
TTL toDateTime(at) + INTERVAL 8 DAY
SETTINGS enable_block_number_column = 1;
