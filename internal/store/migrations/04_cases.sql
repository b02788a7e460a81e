-- +goose NO TRANSACTION
-- +goose Up

-- One row a case, with the version of the audit that last saw or withdrew it. Never expired.
CREATE TABLE IF NOT EXISTS cases
(
    run_id  String,
    id      String,
    version UInt64,
    -- When an audit first found the case. Later audits carry it on.
    opened    DateTime64(9, 'UTC'),
    withdrawn Bool,
    -- The API's JSON of the case. The columns after it are for filters.
    record String CODEC(ZSTD(1)),

    at           DateTime64(9, 'UTC'),
    kind         LowCardinality(String),
    service      LowCardinality(String),
    tool         LowCardinality(String),
    step         LowCardinality(String),
    at_least     UInt32,
    at_most      UInt32,
    deduplicated Bool,
    reference    String,
    outcome      LowCardinality(String),
    drill        LowCardinality(String),
    task         String,

    INDEX by_id id TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (run_id, id)
SETTINGS index_granularity = 1024;

-- Every decision that was offered. Append-only, and never expired.
CREATE TABLE IF NOT EXISTS case_decisions
(
    case_id String,
    -- The place in the case's history, from 1, that the decision claims.
    number  UInt32,
    -- Lets a writer recognise its own row.
    token   UInt64,
    at      DateTime64(9, 'UTC') DEFAULT now64(9),
    state   LowCardinality(String),
    note    String,
    author  String,
    -- How the case stood when the person decided.
    seen_automatic LowCardinality(String),
    seen_at_most   UInt32
)
ENGINE = MergeTree
ORDER BY (case_id, number)
SETTINGS enable_block_number_column = 1;

-- Of two decisions that claim one place, the first to commit has it. Block numbers follow the
-- order of commits; a timestamp would not, and both writers could then believe that they won.
CREATE VIEW IF NOT EXISTS case_history AS
SELECT * FROM case_decisions
ORDER BY case_id, number, _block_number
LIMIT 1 BY case_id, number;

-- Each case as it stands.
CREATE VIEW IF NOT EXISTS case_states AS
SELECT
    c.* EXCEPT version,
    -- The state with no person's decision. "Only reads" is applied here, not by an audit, so
    -- that it also reaches cases whose evidence has expired.
    multiIf(
        c.tool IN (SELECT tool FROM declared_tools WHERE JSONExtractString(declaration, 'effect') = 'read'), 'not_a_write',
        c.withdrawn, 'withdrawn',
        c.deduplicated, 'happened',
        'open') AS automatic,
    decisions, decided_state, decided_note, decided_by, decided_at,
    -- A verdict always stands. "Open" is none: it only overrules the automatic state that its author saw.
    decisions > 0 AND (decided_state != 'open' OR d.seen_automatic = automatic) AS by_person,
    if(by_person, toString(decided_state), automatic) AS state,
    by_person AND state != 'open' AND c.at_most > d.seen_at_most AS grown,
    -- Changes with everything that a decision rests on.
    concat(toString(decisions), '-', lower(hex(xxHash32(automatic, c.step, c.at_least, c.at_most)))) AS version
FROM cases AS c FINAL
LEFT JOIN
(
    -- Each case's last row of case_history, with no sort, and so that a filter on the id reaches the table.
    SELECT case_id, max(number) AS decisions, argMax(state, rank) AS decided_state, argMax(note, rank) AS decided_note,
        argMax(author, rank) AS decided_by, argMax(at, rank) AS decided_at,
        argMax(seen_automatic, rank) AS seen_automatic, argMax(seen_at_most, rank) AS seen_at_most
    FROM (SELECT *, bitShiftLeft(toInt64(number), 40) - toInt64(_block_number) AS rank FROM case_decisions)
    GROUP BY case_id
) AS d ON d.case_id = c.id;
