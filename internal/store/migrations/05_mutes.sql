-- +goose NO TRANSACTION
-- +goose Up

-- Every muting and unmuting of a rule for a target. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS mutes
(
    rule     String,
    -- Empty for every service.
    service  String,
    target   String,
    at       DateTime64(9, 'UTC') DEFAULT now64(9),
    -- Empty where the mute was lifted.
    reason   String,
    author   String
)
ENGINE = MergeTree
ORDER BY (rule, service, target, at);
