-- +goose NO TRANSACTION
-- +goose Up

-- The lists that `retrylens prices update` stored. The newest is in force, unless the binary's own is newer.
CREATE TABLE IF NOT EXISTS price_lists
(
    at     DateTime64(9, 'UTC') DEFAULT now64(9),
    source String,
    -- JSON in the format of genai-prices.
    list   String CODEC(ZSTD(3))
)
ENGINE = MergeTree
ORDER BY at
SETTINGS index_granularity = 1;

-- The prices that were set on the page. The newest row of a provider and model is in force.
CREATE TABLE IF NOT EXISTS price_declarations
(
    provider String,
    model    String,
    at       DateTime64(9, 'UTC') DEFAULT now64(9),
    -- JSON, and empty where the price was removed.
    price    String,
    author   String
)
ENGINE = MergeTree
ORDER BY (provider, model, at);
