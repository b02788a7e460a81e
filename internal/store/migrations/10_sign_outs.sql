-- +goose NO TRANSACTION
-- +goose Up

-- Sessions that were ended early. A row outlasts the cookie that it revokes.
CREATE TABLE IF NOT EXISTS sign_outs
(
    session String,
    at      DateTime('UTC') DEFAULT now()
)
ENGINE = MergeTree
ORDER BY session
TTL at + INTERVAL 2 DAY;
