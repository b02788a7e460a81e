-- +goose NO TRANSACTION
-- +goose Up

-- Every change to what is declared of a tool. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS tool_declarations
(
    tool      String,
    at        DateTime64(9, 'UTC') DEFAULT now64(9),
    -- The config file and the page each have a declaration of their own.
    in_config Bool,
    -- JSON, and empty where the declaration was removed.
    declaration String,
    author    String
)
ENGINE = MergeTree
ORDER BY (tool, at);

-- The declarations in force: the config file's, else the page's.
CREATE VIEW IF NOT EXISTS declared_tools AS
SELECT *
FROM (SELECT * FROM tool_declarations ORDER BY at DESC LIMIT 1 BY tool, in_config)
WHERE declaration != ''
ORDER BY in_config DESC
LIMIT 1 BY tool;
