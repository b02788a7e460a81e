-- +goose NO TRANSACTION
-- +goose Up

-- Every change to a budget or a watch. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS trigger_history
(
    id      String,
    at      DateTime64(9, 'UTC') DEFAULT now64(9),
    removed Bool,
    -- The API's JSON.
    definition String,
    -- The channels' URLs and secrets, in their order. No page reads this column.
    access  String
)
ENGINE = MergeTree
ORDER BY (id, at);

-- Every start and early end of a silence. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS silences
(
    id      String,
    at      DateTime64(9, 'UTC') DEFAULT now64(9),
    trigger String,
    service String,
    reason  String,
    until   DateTime64(9, 'UTC'),
    author  String
)
ENGINE = MergeTree
ORDER BY (id, at);

-- One row an alert. Its step only grows, so raising it again changes nothing. Never expired,
-- since the row is what keeps its subject from alerting anew.
CREATE TABLE IF NOT EXISTS alerts
(
    id      String,
    step    UInt8,
    -- The notifier has something to do for it.
    untold  Bool,
    -- A condition that has not resolved.
    firing  Bool,
    trigger LowCardinality(String),
    case_id String,
    raised  DateTime64(9, 'UTC'),
    grouped String,
    -- The API's JSON.
    body    String CODEC(ZSTD(1)),

    INDEX by_state (untold, firing) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(step)
ORDER BY id
SETTINGS index_granularity = 1024;

-- One row a message to a channel, with all of its tries: the outbox and the delivery log.
CREATE TABLE IF NOT EXISTS messages
(
    id      String,
    version UInt32,
    pending Bool,
    -- Counts towards its trigger's pace.
    paced   Bool,
    trigger LowCardinality(String),
    created DateTime64(9, 'UTC'),
    -- The API's JSON.
    body    String CODEC(ZSTD(1)),

    INDEX by_pending pending TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(version)
ORDER BY id
TTL toDateTime(created) + INTERVAL 90 DAY
SETTINGS index_granularity = 1024;
